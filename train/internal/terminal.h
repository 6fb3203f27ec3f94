#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// Prints one line. Control characters, which a file's name may hold, become '?', and addresses
/// lose their credentials.
void print_line(std::FILE* stream, std::string_view text);

/// Erases any bar. A handler of signals may call it.
void clear_progress();

/// A bar that redraws itself on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear_progress(); }

  /// The columns and rows that there are; none if it is no terminal.
  std::pair<int, int> room() const;
  /// The lines `below` must fit.
  void show(std::string_view label, double share, std::string_view details,
            const std::vector<std::string>& below = {});
  /// With the time left, and at most ten times a second.
  void show_now_and_then(std::string_view label, double share, double seconds_so_far);

 private:
  bool enabled_;

  double last_shown_ = 0;
};

/// "60,000"
std::string grouped(double count);
inline std::string grouped(std::int64_t count) { return grouped(static_cast<double>(count)); }
/// "0.8 s", "2 min 05 s" or "1 h 07 min"
std::string duration_text(double seconds);

/// "512 B", "38.5 MB"
std::string bytes_text(double bytes);

}  // namespace stoker
