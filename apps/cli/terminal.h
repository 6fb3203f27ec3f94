#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace stoker::cli {

/// Prints one line. Control characters, which a file's name may hold, become '?'.
void print_line(std::FILE* stream, std::string_view text);

/// A command's output: lines for people and, under --json, one object that has standard output to
/// itself.
class Report {
 public:
  explicit Report(bool json) : json_(json) {}

  void line(std::string_view text) const { print_line(json_ ? stderr : stdout, text); }
  void finish(const nlohmann::ordered_json& result) const;

 private:
  bool json_;
};

/// A bar that redraws itself on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(std::string_view label, double share, std::string_view details);
  void clear();

 private:
  bool enabled_;
  bool shown_ = false;
};

/// "60,000"
std::string grouped(double count);
/// "0.8 s", "2 min 05 s" or "1 h 07 min"
std::string duration_text(double seconds);

/// The most memory that this process has held.
std::int64_t peak_memory_bytes();

}  // namespace stoker::cli
