#include "terminal.h"

#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace stoker::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void print_line(std::FILE* stream, std::string_view text) {
  std::string line = without_credentials(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  line += '\n';
  std::fputs(line.c_str(), stream);
  std::fflush(stream);
}

void Report::finish(const nlohmann::ordered_json& result) const {
  if (json_) {
    std::puts(result.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace).c_str());
    std::fflush(stdout);
  }
  if (std::ferror(stdout) != 0) fail("cannot write to standard output");
}

ProgressBar::ProgressBar() {
  const char* kind = std::getenv("TERM");
  enabled_ = isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void ProgressBar::show(std::string_view label, double share, std::string_view details) {
  if (!enabled_) return;
  // A line that wrapped could not be erased, so the bar and then the details give way.
  const std::int64_t room = std::max<std::int64_t>(terminal_width() - std::ssize(label) - 9, 0);
  const auto cells = std::min(std::clamp<std::int64_t>(room - std::ssize(details), 10, 30), room);
  std::string bar;
  for (std::int64_t i = 0; i < cells; ++i) {
    bar += static_cast<double>(i) + 0.5 < share * static_cast<double>(cells) ? "█" : "░";
  }
  const auto line = fmt::format("\r{} {} {:3.0f}%  {}\x1b[K", label, bar, std::floor(share * 100),
                                details.substr(0, room - cells));
  std::fputs(line.c_str(), stderr);
  shown_ = true;
}

void ProgressBar::show_now_and_then(std::string_view label, double share, double seconds_so_far) {
  if (seconds_so_far < last_shown_ + 0.1) return;
  last_shown_ = seconds_so_far;
  show(label, share, duration_text(seconds_so_far * (1 - share) / share) + " left");
}

void ProgressBar::clear() {
  if (shown_) std::fputs(erase_line, stderr);
  shown_ = false;
}

std::string grouped(double count) {
  auto text = fmt::format("{:.0f}", count);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (whole < 60) return fmt::format("{:.1f} s", seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.1f} TB", bytes);
}

}  // namespace stoker::cli
