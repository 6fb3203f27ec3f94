#pragma once

#include <stoker/dataset/codecs/decoder.h>

#include <tiffio.h>

#include <string>

namespace stoker::image {

/// A TIFF file in memory, open in libtiff, whose errors become exceptions and print nothing.
class TiffReader {
 public:
  explicit TiffReader(Bytes file);
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  TIFF* get() const { return tiff_.get(); }
  /// Throws, with libtiff's reason.
  void require(bool succeeded) const;

  /// Of the current page.
  template <class T = std::uint16_t>
  T tag(std::uint32_t name, T fallback = 0) const {
    TIFFGetFieldDefaulted(get(), name, &fallback);
    return fallback;
  }

 private:
  Bytes file_;
  std::uint64_t offset_ = 0;
  std::string error_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_;
};

}  // namespace stoker::image
