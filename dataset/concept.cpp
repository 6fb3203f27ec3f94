#include <stoker/dataset/concept.h>

#include <exception>

namespace stoker {

void rethrow_for_sample(std::int64_t index) {
  try {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(SampleError(index, error.what()));
  } catch (...) {
    std::throw_with_nested(SampleError(index, "an exception that is no std::exception"));
  }
}

}  // namespace stoker
