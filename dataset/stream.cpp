#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/stream.h>
#include <stoker/device/internal/fail.h>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

namespace stoker {
namespace {

namespace fs = std::filesystem;

class LineReader {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer, and could not be stopped.
  explicit LineReader(const fs::path& path)
      : path_(path == "-" ? "standard input" : path),
        descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail_with_errno("read", path_);
  }
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader() { close(descriptor_); }

  std::optional<std::string> next(const std::stop_token& stop) {
    constexpr std::size_t longest = 256 << 20;
    std::string line;
    bool has_ended = false;
    while (!has_ended && (!unread_.empty() || refill(stop))) {
      if (std::exchange(follows_return_, false) && unread_.starts_with('\n')) {
        unread_.remove_prefix(1);
      }
      const auto* end =
          std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; });
      line.append(unread_.begin(), end);
      has_ended = end != unread_.end();
      follows_return_ = has_ended && *end == '\r';
      unread_ = {end + (has_ended ? 1 : 0), unread_.end()};
      if (line.size() > longest) fail("{} has a line of over {} MiB", path_, longest >> 20);
    }
    if (std::exchange(is_first_, false)) line = utf8_text(std::move(line), path_);
    return has_ended || !line.empty() ? std::optional(std::move(line)) : std::nullopt;
  }

 private:
  /// Gives false at the end, or when stopped.
  bool refill(const std::stop_token& stop) {
    constexpr int patience_ms = 20;
    for (pollfd ready{descriptor_, POLLIN, 0}; !is_spent_ && !stop.stop_requested();) {
      if (poll(&ready, 1, patience_ms) <= 0) continue;
      const auto count = read(descriptor_, buffer_.data(), buffer_.size());
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      if (count < 0) fail_with_errno("read", path_);
      unread_ = {buffer_.data(), static_cast<std::size_t>(count)};
      is_spent_ = count == 0;
      break;
    }
    return !unread_.empty();
  }

  fs::path path_;
  int descriptor_;
  std::vector<char> buffer_ = std::vector<char>(1 << 16);
  std::string_view unread_;
  bool follows_return_ = false;
  bool is_first_ = true;
  bool is_spent_ = false;
};

auto line_generator(const fs::path& path) {
  return std::bind_front(&LineReader::next, std::make_shared<LineReader>(path));
}

}  // namespace

void detail::refuse_second_pass() {
  fail(
      "this stream can be read only once, and a pass or a peek has begun on it already; for more, "
      "give a function that "
      "opens it anew to stream()");
}

Stream<std::string> read_lines(const fs::path& path) {
  auto generator = line_generator(path);  // A file that is not there is an error at once.
  if (path == "-" || !is_regular_file(path)) return stream_once(std::move(generator));
  auto lines = stream([whole = absolute(path)] { return line_generator(whole); });
  lines.fingerprint = Digest().add(RandomAccessFile(path.c_str()).head(1 << 16)).text();
  return lines;
}

}  // namespace stoker
