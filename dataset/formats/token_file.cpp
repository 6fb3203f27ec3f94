#include <stoker/dataset/formats/token_file.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <algorithm>
#include <array>
#include <map>

namespace stoker {
namespace {

namespace fs = std::filesystem;

/// llm.c's files start with 256 int32s, of which these are the first.
struct Header {
  static constexpr std::int64_t bytes = 1024;

  std::uint32_t magic = 0;
  std::uint32_t version = 0;
  std::uint32_t count = 0;

  static Header of(std::string_view head) {
    std::array<std::uint32_t, 3> words{};
    head.copy(reinterpret_cast<char*>(words.data()), sizeof(words));
    return {words[0], words[1], words[2]};
  }
  /// Of a token: for GPT-2 and for Llama 3. It is 0 if this is no header.
  std::int64_t width() const { return magic == 20240520 ? 2 : magic == 20240801 ? 4 : 0; }
  bool is_known() const { return version == (width() == 2 ? 1 : 7); }
};

template <class T>
std::int64_t widen(const std::byte* stored, std::span<std::int64_t> tokens) {
  const T* __restrict values = reinterpret_cast<const T*>(stored);
  std::int64_t* __restrict wide = tokens.data();
  T highest = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    wide[i] = values[i];
    highest = std::max(highest, values[i]);
  }
  return highest;
}

}  // namespace

bool TokenFile::has_header(const fs::path& path) {
  return Header::of(RandomAccessFile(path.c_str()).head(Header::bytes)).width() > 0;
}

TokenFile::TokenFile(const fs::path& path, const std::string& type, std::size_t most_idle)
    : path_(path), absolute_path_(absolute(path)), most_idle_(most_idle) {
  idle_.reserve(most_idle);
  const std::map<std::string, std::int64_t> widths{
      {"", 0}, {"text", 1}, {"uint8", 1}, {"uint16", 2}, {"uint32", 4}};
  if (!widths.contains(type)) {
    fail("the token type is '{}', and must be uint8, uint16, uint32 or text", type);
  }
  width_ = widths.at(type);
  const RandomAccessFile file(path_.c_str());
  const std::string head = file.head(1 << 16);
  if (Header::of(head).width() > 0) {
    take_header(head, file.size());
  } else if (type == "text" || (type.empty() && lower_case(path.extension().string()) == ".txt")) {
    take_text(head, file.size());
  } else if (type.empty()) {
    fail(
        "{} has no header that says how wide its tokens are; give the type, as with --token-type "
        "uint16 or uint32",
        path);
  } else if (head.starts_with("\x93NUMPY")) {
    fail("{} is an .npy file; save the tokens alone, with the array's tofile()", path);
  } else if (file.size() % width_ != 0) {
    fail("{} is cut short or is not {}: it has {} bytes", path, type, file.size());
  } else {
    count_ = file.size() / width_;
  }
}

void TokenFile::take_header(std::string_view head, std::int64_t bytes) {
  const Header header = Header::of(head);
  if (!header.is_known()) {
    fail("{} has llm.c's header in version {}, which is not known", path_, header.version);
  }
  if (width_ != 0 && width_ != header.width()) {
    fail("{} has a header that says its tokens are uint{}; leave out the token type", path_,
         8 * header.width());
  }
  start_ = Header::bytes;
  width_ = header.width();
  count_ = header.count;
  if (bytes != start_ + count_ * width_) {
    fail("{} is cut short or damaged: its header says {} tokens of uint{}, and it has {} bytes",
         path_, count_, 8 * width_, bytes);
  }
}

void TokenFile::take_text(const std::string& head, std::int64_t bytes) {
  start_ = std::ssize(head) - std::ssize(utf8_text(head, path_));
  width_ = 1;
  count_ = bytes - start_;
  if (head.find('\r') == std::string::npos) return;
  if (bytes > available_memory() / 2) {
    fail(
        "{} has carriage returns, and is too large to be read into memory without them; convert "
        "its line ends, or keep them with --token-type uint8",
        path_);
  }
  count_ = std::ssize(rewritten_.emplace(with_plain_line_ends(utf8_text(read_file(path_), path_))));
}

TokenFile::Reader::~Reader() {
  // Never waiting for the lock is also what keeps a forked child from hanging.
  const std::unique_lock lock(file_.mutex_, std::try_to_lock);
  if (lock && opened_ && file_.idle_.size() < file_.most_idle_) {
    file_.idle_.push_back(std::move(opened_));
  }
}

std::int64_t TokenFile::Reader::read(std::int64_t first, std::span<std::int64_t> tokens) {
  if (const auto& text = file_.rewritten_) {
    return widen<std::uint8_t>(reinterpret_cast<const std::byte*>(text->data()) + first, tokens);
  }
  if (!opened_) {
    if (const std::unique_lock lock(file_.mutex_, std::try_to_lock); lock && !file_.idle_.empty()) {
      opened_ = std::move(file_.idle_.back());
      file_.idle_.pop_back();
    }
  }
  if (!opened_) opened_ = std::make_unique<RandomAccessFile>(file_.absolute_path_.c_str());
  const Scratch scratch;
  const auto width = file_.width_;
  const std::span stored(Scratch::take(std::ssize(tokens) * width), tokens.size() * width);
  opened_->read(file_.start_ + first * width, stored);
  StageLog::effort().bytes_read += std::ssize(stored);
  return width == 1   ? widen<std::uint8_t>(stored.data(), tokens)
         : width == 2 ? widen<std::uint16_t>(stored.data(), tokens)
                      : widen<std::uint32_t>(stored.data(), tokens);
}

}  // namespace stoker
