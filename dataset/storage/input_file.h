#pragma once

#include <stoker/dataset/storage/blob.h>

#include <array>
#include <functional>

namespace stoker {

/// Whether a file that starts like this is packed with gzip or zstd.
bool is_compressed(std::string_view head);
/// Without a last .gz or .zst, and with .tar for .tgz.
std::string unpacked_name(std::string_view name);

/// Reads a file from start to end, unpacking it if it is compressed. Errors name the file.
class InputFile {
 public:
  class Codec;

  explicit InputFile(BlobPtr blob);
  explicit InputFile(const std::filesystem::path& path) : InputFile(file_blob(path)) {}
  ~InputFile();

  const Blob& blob() const { return scanner_.blob(); }
  bool is_compressed() const { return codec_ != nullptr; }

  /// The next bytes, which are valid until the next call. There are none at the end.
  std::string_view next();
  /// Fills `target` unless the file ends first, and gives the bytes read.
  std::int64_t read(std::span<std::byte> target);

  /// For a file that is not compressed: where `next` goes on.
  std::int64_t position() const { return position_; }
  void seek(std::int64_t position) { position_ = position; }

 private:
  Scanner scanner_;
  std::int64_t position_ = 0;
  std::unique_ptr<Codec> codec_;
  std::unique_ptr<std::array<char, 1 << 17>> unpacked_;
  std::string_view unread_;  // What `read` has left of the last `next`.
};

/// Hands on the content of a zip file's deflated member, whose data starts at `offset`. Gives its
/// CRC-32.
std::uint32_t inflate_member(const BlobPtr& blob, std::int64_t offset,
                             const std::function<void(std::string_view)>& take);

/// Of one sample's file, which `name` names. Throws past 1 GiB.
std::string unpacked_content(std::string stored, const std::string& name);

/// The first bytes of its content, up to `most` of them.
std::string unpacked_head(const BlobPtr& blob, std::int64_t most);

}  // namespace stoker
