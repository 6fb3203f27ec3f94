#include "support/support.h"

#include <cmath>
#include <cstdlib>
#include <fstream>

namespace stoker::test {

Device device() {
  const char* name = std::getenv("STOKER_TEST_DEVICE");
  return Device(name != nullptr ? name : "cpu");
}

bool is_simulated() {
  return to_string(device()).starts_with("cuda") && gpu_models().at(0).starts_with("Simulated");
}

int trials(int usual) {
  const char* text = std::getenv("STOKER_TEST_TRIALS");
  return text != nullptr ? std::stoi(text) : usual;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "stoker-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make a temporary folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& content) const {
  const auto file = path_ / name;
  create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace stoker::test
