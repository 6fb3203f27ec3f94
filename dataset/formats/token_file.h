#pragma once

#include <stoker/dataset/storage/mapping.h>

namespace stoker {

/// Reads stretches of a file of little-endian tokens.
class TokenFile {
 public:
  /// `type` is as in `TokenOptions`.
  TokenFile(BlobPtr blob, const std::string& type);

  /// Whether it starts as llm.c's files do.
  static bool has_header(const std::filesystem::path& path);

  const BlobPtr& blob() const { return blob_; }
  std::int64_t count() const { return count_; }
  bool is_text() const { return is_text_; }

  /// Gives the highest of them, or the highest that there can be if one is negative.
  std::int64_t read(Peek& peek, std::int64_t first, std::span<std::int64_t> tokens) const;

 private:
  void take_header(std::string_view head);
  void take_text(const std::string& head);
  void take_array();

  BlobPtr blob_;
  std::int64_t start_ = 0;
  std::int64_t width_ = 0;
  std::int64_t count_ = 0;
  bool is_signed_ = false;
  bool is_text_ = false;
};

}  // namespace stoker
