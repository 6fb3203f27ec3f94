#pragma once

#include "support/support.h"

#include <zlib.h>

#include <fstream>
#include <iterator>

namespace stoker::test {

inline std::string content_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline std::string gzipped(const std::string& content) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "content.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzfwrite(content.data(), 1, content.size(), file);
  gzclose(file);
  return content_of(path);
}

/// The bytes 0, 1, 2 and so on, modulo `period`.
inline std::string counting_bytes(std::int64_t count, int period = 251) {
  std::string bytes;
  for (std::int64_t i = 0; i < count; ++i) bytes += static_cast<char>(i % period);
  return bytes;
}

inline std::string idx(const Shape& shape, const std::string& payload, char type = 0x08) {
  std::string bytes{0, 0, type, static_cast<char>(shape.rank())};
  for (const auto size : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  return bytes + payload;
}

inline std::string idx_images(std::int64_t count) {
  return idx({count, 2, 3}, counting_bytes(count * 6));
}
inline std::string idx_labels(std::int64_t count) { return idx({count}, counting_bytes(count, 3)); }

}  // namespace stoker::test
