#pragma once

#include <nlohmann/json_fwd.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace stoker::cli {

/// Prints one line. Control characters, which a file's name may hold, become '?', and addresses
/// lose their credentials.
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

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A bar that redraws itself on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(std::string_view label, double share, std::string_view details);
  /// With the time left, and at most ten times a second.
  void show_now_and_then(std::string_view label, double share, double seconds_so_far);
  void clear();

 private:
  bool enabled_;
  bool shown_ = false;
  double last_shown_ = 0;
};

/// "60,000"
std::string grouped(double count);
inline std::string grouped(std::int64_t count) { return grouped(static_cast<double>(count)); }
/// "0.8 s", "2 min 05 s" or "1 h 07 min"
std::string duration_text(double seconds);

/// "512 B", "38.5 MB"
std::string bytes_text(double bytes);

}  // namespace stoker::cli
