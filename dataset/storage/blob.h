#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace stoker {

class Mapping;

/// The bytes of a file, wherever it lies. Any thread may read any stretch.
class Blob {
 public:
  struct Identity {
    std::string name;     // For messages, so without credentials.
    std::string version;  // Differs from that of any other content. It may hold a secret.
    std::filesystem::path path = {};  // Absolute, if the bytes come from a local file.
    std::int64_t written = 0;         // Then also when that was, in nanoseconds.
    bool is_slow = false;             // So that it is best read in long stretches.
    bool is_unpacked = false;         // So that a stretch may cost as much as the whole.
  };

  virtual ~Blob() = default;

  std::int64_t size() const { return size_; }
  const std::string& name() const { return identity_.name; }
  const Identity& identity() const { return identity_; }

  /// Throws if the stretch is not all in it.
  void require(std::int64_t offset, std::int64_t bytes) const;
  void read(std::int64_t offset, std::span<std::byte> target) const;
  std::string read(std::int64_t offset, std::int64_t bytes) const;
  /// Its first bytes, up to `most` of them.
  std::string head(std::int64_t most) const { return read(0, std::min(most, size_)); }
  /// Throws if that is more than a quarter of the machine's memory.
  std::string whole() const;

  /// For `Peek`: all of it, if it is in memory; or else a map of it, if it is a local file.
  virtual const char* memory() const { return nullptr; }
  virtual Mapping* mapping() const { return nullptr; }

 protected:
  Blob(Identity identity, std::int64_t size) : identity_(std::move(identity)), size_(size) {}

 private:
  virtual void fetch(std::int64_t offset, std::span<std::byte> target) const = 0;

  Identity identity_;
  std::int64_t size_;
};

using BlobPtr = std::shared_ptr<const Blob>;

/// It holds no descriptor between reads. Reading fails once the file has changed.
BlobPtr file_blob(const std::filesystem::path& path);
BlobPtr memory_blob(std::string bytes, Blob::Identity identity);

/// Filling a long string then takes a few page faults, in place of thousands.
void reserve_in_huge_pages(std::string& text, std::int64_t bytes);

/// For files that are read whole. Throws if they have more than a quarter of the machine's memory.
void require_memory_for(std::span<const BlobPtr> blobs);

/// Reads a blob mostly forwards, in stretches that grow while nothing is passed over.
class Scanner {
 public:
  explicit Scanner(BlobPtr blob) : blob_(std::move(blob)) {}

  const Blob& blob() const { return *blob_; }
  /// At least `least` bytes, unless the blob ends first. They are valid until the next call.
  std::string_view from(std::int64_t offset, std::int64_t least = 1);

 private:
  BlobPtr blob_;
  std::string buffer_;
  std::int64_t start_ = 0;
};

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A little-endian value at any alignment. It is 0 where `bytes` ends first.
template <class T>
T value_at(std::string_view bytes, std::size_t offset = 0) {
  T value{};
  if (offset + sizeof(T) <= bytes.size()) {
    std::char_traits<char>::copy(reinterpret_cast<char*>(&value), &bytes[offset], sizeof(T));
  }
  return value;
}

}  // namespace stoker
