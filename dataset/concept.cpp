#include <stoker/dataset/concept.h>
#include <stoker/device/internal/fail.h>

#include <exception>

namespace stoker {

void rethrow_for_sample(std::int64_t index, const std::string& name) {
  try {
    throw;
  } catch (const Interruption&) {
    throw;
  } catch (const SampleError& error) {
    if (error.index() == index) throw;
    std::throw_with_nested(SampleError(index, error.what(), name));
  } catch (const std::exception& error) {
    std::throw_with_nested(SampleError(index, error.what(), name));
  } catch (...) {
    std::throw_with_nested(SampleError(index, "an exception that is no std::exception", name));
  }
}

void check_index(std::int64_t index, std::int64_t size) {
  if (index < 0 || index >= size) fail("there is no sample {} among {}", index, size);
}

}  // namespace stoker
