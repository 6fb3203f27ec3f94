#pragma once

#include <stoker/dataset/codecs/decoder.h>

#include <cstdio>
// clang-format off
#include <jpeglib.h>  // It needs FILE first.
// clang-format on

namespace stoker::image {

/// An error manager that throws, also for the warnings after which libjpeg would make pixels up.
jpeg_error_mgr* throwing(jpeg_error_mgr& errors);

/// A decompressor that has read a file's header, and kept the APPn markers from `first_kept` to
/// `last_kept`. Throws if the file has no end.
class JpegReader {
 public:
  JpegReader(Bytes file, int first_kept, int last_kept);

  jpeg_decompress_struct* get() { return &info_; }
  jpeg_decompress_struct* operator->() { return &info_; }

 private:
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct info_{};
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner_;
};

}  // namespace stoker::image
