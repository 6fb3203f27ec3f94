#include <stoker/dataset/formats/stored_array.h>
#include <stoker/dataset/formats/token_file.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <algorithm>
#include <array>
#include <cstring>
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
std::int64_t widen(const char* __restrict stored, std::span<std::int64_t> tokens) {
  std::int64_t* __restrict wide = tokens.data();
  std::make_unsigned_t<T> highest = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    T value = 0;
    std::memcpy(&value, stored + i * sizeof(T), sizeof(T));
    wide[i] = value;
    highest = std::max<decltype(highest)>(highest, value);
  }
  return highest > std::numeric_limits<T>::max() ? INT64_MAX : static_cast<std::int64_t>(highest);
}

}  // namespace

bool TokenFile::has_header(const fs::path& path) {
  return Header::of(RandomAccessFile(path.c_str()).head(Header::bytes)).width() > 0;
}

TokenFile::TokenFile(BlobPtr blob, const std::string& type) : blob_(std::move(blob)) {
  const std::map<std::string, std::int64_t> widths{
      {"", 0}, {"text", 1}, {"uint8", 1}, {"uint16", 2}, {"uint32", 4}};
  if (!widths.contains(type))
    fail("the token type is '{}', and must be uint8, uint16, uint32 or text", type);
  width_ = widths.at(type);
  const std::string head = blob_->head(1 << 16);
  if (Header::of(head).width() > 0) {
    take_header(head);
  } else if (head.starts_with("\x93NUMPY")) {
    take_array();
  } else if (type == "text" ||
             (type.empty() && unpacked_name(lower_case(blob_->name())).ends_with(".txt"))) {
    take_text(head);
  } else if (type.empty()) {
    fail(
        "{} has no header that says how wide its tokens are; give the type, as with --token-type "
        "uint16 or uint32",
        blob_->name());
  } else if (blob_->size() % width_ != 0) {
    fail("{} is cut short or is not {}: it has {} bytes", blob_->name(), type, blob_->size());
  } else {
    count_ = blob_->size() / width_;
  }
}

void TokenFile::take_header(std::string_view head) {
  const Header header = Header::of(head);
  if (!header.is_known())
    fail("{} has llm.c's header in version {}, which is not known", blob_->name(), header.version);
  if (width_ != 0 && width_ != header.width()) {
    fail("{} has a header that says its tokens are uint{}; leave out the token type", blob_->name(),
         8 * header.width());
  }
  start_ = Header::bytes;
  width_ = header.width();
  count_ = header.count;
  if (blob_->size() != start_ + count_ * width_) {
    fail("{} is cut short or damaged: its header says {} tokens of uint{}, and it has {} bytes",
         blob_->name(), count_, 8 * width_, blob_->size());
  }
}

void TokenFile::take_array() {
  const auto arrays = npy_arrays(blob_, "");
  const auto is_tokens = [](const StoredArray& array) {
    const StoredType& type = array.type;
    return array.shape.rank() == 1 && array.is_plain(0) && type.unheld.empty() &&
           type.content == Content::Numbers && !is_floating(type.dtype) &&
           type.dtype != DType::Int8;
  };
  if (arrays.size() != 1 || !is_tokens(arrays[0]))
    fail("{} must hold little-endian integers along one axis to be tokens", blob_->name());
  if (width_ != 0 && width_ != arrays[0].type.bytes)
    fail("{} says that its tokens are {}; leave out the token type", blob_->name(),
         arrays[0].type.dtype);
  start_ = arrays[0].offset;
  width_ = arrays[0].type.bytes;
  count_ = arrays[0].shape[0];
  is_signed_ = to_string(arrays[0].type.dtype)[0] == 'i';
}

void TokenFile::take_text(const std::string& head) {
  start_ = std::ssize(head) - std::ssize(utf8_text(head, blob_->name()));
  width_ = 1;
  is_text_ = true;
  if (head.contains('\r')) {
    if (blob_->size() > memory_budget() / 4) {
      fail(
          "{} has carriage returns, and is too large to be read into memory without them; convert "
          "its line ends, or keep them with --token-type uint8",
          blob_->name());
    }
    blob_ = memory_blob(with_plain_line_ends(utf8_text(blob_->whole(), blob_->name())),
                        blob_->identity());
    start_ = 0;
  }
  count_ = blob_->size() - start_;
}

std::int64_t TokenFile::read(Peek& peek, std::int64_t first, std::span<std::int64_t> tokens) const {
  const char* stored = peek.at(*blob_, start_ + first * width_, std::ssize(tokens) * width_).data();
  if (width_ == 1) return widen<std::uint8_t>(stored, tokens);
  if (width_ == 2)
    return is_signed_ ? widen<std::int16_t>(stored, tokens) : widen<std::uint16_t>(stored, tokens);
  if (width_ == 4)
    return is_signed_ ? widen<std::int32_t>(stored, tokens) : widen<std::uint32_t>(stored, tokens);
  return widen<std::int64_t>(stored, tokens);
}

}  // namespace stoker
