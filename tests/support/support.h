#pragma once

#include <stoker/loader.h>

#include "conformance/difference.h"

#include <doctest/doctest.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <ostream>
#include <string>

namespace stoker {

inline std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << to_string(shape);
}

}  // namespace stoker

namespace stoker::test {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

/// The device under test: the CPU, unless STOKER_TEST_DEVICE names another.
Device device();

/// Whether that is a GPU of the simulator, on which heavy work takes minutes.
bool is_simulated();

/// How often a seeded test tries: `usual`, unless STOKER_TEST_TRIALS says otherwise.
int trials(int usual);

/// The message of the `Error` that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

using conformance::difference;

/// A folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Gives the new file's path.
  std::string write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

/// Sets the CPU budget while it lives.
struct Threads {
  explicit Threads(int count) { set_thread_budget(count); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { set_thread_budget(0); }
};

}  // namespace stoker::test

/// A loader's test that depends on `device()`. The others are not run again on a GPU.
#define DEVICE_TEST(name) TEST_CASE((name) * doctest::test_suite("device"))

/// Checks that `expression` throws an `Error` whose message holds `text`.
#define CHECK_ERROR(expression, text)                                                     \
  do {                                                                                    \
    const auto message_ = stoker::test::error_of([&] { static_cast<void>(expression); }); \
    CHECK_MESSAGE(message_.find(text) != std::string::npos, #expression ": ", message_);  \
  } while (false)
