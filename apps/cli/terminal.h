#pragma once

#include <stoker/train/internal/terminal.h>

#include <nlohmann/json_fwd.hpp>

#include <chrono>

namespace stoker::cli {

/// A command's output: lines for people and, under --json, one object that has standard output to
/// itself.
class Report {
 public:
  explicit Report(bool json, bool is_silent = false) : json_(json), is_silent_(is_silent) {}

  void line(std::string_view text) const {
    if (!is_silent_) print_line(json_ ? stderr : stdout, text);
  }
  void finish(const nlohmann::ordered_json& result) const;

 private:
  bool json_;
  bool is_silent_;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace stoker::cli
