#include <stoker/dataset/codecs/libtiff.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

namespace stoker::image {
namespace {

int keep_error(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
               va_list values) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, values);
  *static_cast<std::string*>(kept) = text.data();
  return 1;
}

}  // namespace

TiffReader::TiffReader(Bytes file) : file_(file), tiff_(nullptr, TIFFClose) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 8 * max_image_pixels);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), [](auto...) { return 1; }, nullptr);

  static constexpr auto self = [](thandle_t handle) { return static_cast<TiffReader*>(handle); };
  const auto read = [](thandle_t handle, void* target, tmsize_t wanted) -> tmsize_t {
    const Bytes rest =
        self(handle)->file_.subspan(std::min(self(handle)->offset_, self(handle)->file_.size()));
    const auto count = std::min(wanted, std::ssize(rest));
    std::memcpy(target, rest.data(), count);
    self(handle)->offset_ += count;
    return count;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int from) -> toff_t {
    if (from == SEEK_CUR) offset += self(handle)->offset_;
    if (from == SEEK_END) offset += self(handle)->file_.size();
    return self(handle)->offset_ = offset;
  };
  const auto size = [](thandle_t handle) -> toff_t { return self(handle)->file_.size(); };
  const auto map = [](thandle_t handle, void** base, toff_t* bytes) {
    *base = const_cast<std::uint8_t*>(self(handle)->file_.data());
    *bytes = self(handle)->file_.size();
    return 1;
  };
  tiff_.reset(TIFFClientOpenExt(
      "file", "r", this, read, [](auto...) -> tmsize_t { return -1; }, seek,
      [](auto...) { return 0; }, size, map, [](auto...) {}, options.get()));
  require(tiff_ != nullptr);
}

void TiffReader::require(bool succeeded) const {
  if (!succeeded) refuse_damaged("TIFF", error_.empty() ? "its data does not decode" : error_);
}

}  // namespace stoker::image
