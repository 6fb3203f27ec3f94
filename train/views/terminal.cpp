#include <stoker/dataset/storage/location.h>
#include <stoker/train/internal/terminal.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <format>

namespace stoker {
namespace {

std::atomic<bool> is_bar_shown = false;

}  // namespace

void clear_progress() {
  constexpr std::string_view erase_below = "\r\x1b[J";
  if (is_bar_shown.exchange(false))
    std::ignore = write(STDERR_FILENO, erase_below.data(), erase_below.size());
}

void print_line(std::FILE* stream, std::string_view text) {
  clear_progress();
  std::string line = without_credentials(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  line += '\n';
  std::fputs(line.c_str(), stream);
  std::fflush(stream);
}

ProgressBar::ProgressBar() {
  const char* kind = std::getenv("TERM");
  enabled_ = isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::pair<int, int> ProgressBar::room() const {
  if (!enabled_) return {};
  winsize size{};
  const bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return is_known ? std::pair<int, int>(size.ws_col, size.ws_row) : std::pair(80, 24);
}

void ProgressBar::show(std::string_view label, double share, std::string_view details,
                       const std::vector<std::string>& below) {
  if (!enabled_) return;
  // A line that wrapped could not be erased, so the bar and then the details give way.
  const std::int64_t space = std::max<std::int64_t>(room().first - std::ssize(label) - 9, 0);
  const auto cells = std::min(std::clamp<std::int64_t>(space - std::ssize(details), 10, 30), space);
  std::string bar;
  for (std::int64_t i = 0; i < cells; ++i) {
    bar += static_cast<double>(i) + 0.5 < share * static_cast<double>(cells) ? "█" : "░";
  }
  auto line = std::format("\r{} {} {:3.0f}%  {}\x1b[K", label, bar, std::floor(share * 100),
                          details.substr(0, space - cells));
  for (const auto& more : below) line += std::format("\n\r{}\x1b[K", more);
  // The cursor waits at the start, so that a line that is printed can erase all this first.
  line += below.empty() ? "\x1b[J" : std::format("\x1b[J\x1b[{}A\r", below.size());
  is_bar_shown = true;
  std::fputs(line.c_str(), stderr);
}

void ProgressBar::show_now_and_then(std::string_view label, double share, double seconds_so_far) {
  if (seconds_so_far < last_shown_ + 0.1) return;
  last_shown_ = seconds_so_far;
  show(label, share, duration_text(seconds_so_far * (1 - share) / share) + " left");
}

std::string grouped(double count) {
  auto text = std::format("{:.0f}", count);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 1) return std::format("{:.0f} ms", seconds * 1000);
  if (whole < 60) return std::format("{:.1f} s", seconds);
  if (whole < 3600) return std::format("{} min {:02} s", whole / 60, whole % 60);
  return std::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return std::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return std::format("{:.1f} TB", bytes);
}

}  // namespace stoker
