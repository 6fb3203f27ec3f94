#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/storage/blob.h>
#include <stoker/dataset/storage/mapping.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>
#include <stoker/device/resources.h>

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <format>

namespace stoker {
namespace {

class FileBlob final : public Blob {
 public:
  FileBlob(Identity identity, std::int64_t size) : Blob(std::move(identity), size), map_(*this) {}

  Mapping* mapping() const override { return &map_; }

 private:
  void fetch(std::int64_t offset, std::span<std::byte> target) const override {
    RandomAccessFile(identity().path.c_str()).read(offset, target);
    require_unchanged(*this);
  }

  mutable Mapping map_;
};

class MemoryBlob final : public Blob {
 public:
  MemoryBlob(std::string bytes, Identity identity)
      : Blob(std::move(identity), std::ssize(bytes)), bytes_(std::move(bytes)) {}

  const char* memory() const override { return bytes_.data(); }

 private:
  void fetch(std::int64_t offset, std::span<std::byte> target) const override {
    std::ranges::copy(bytes_of(bytes_).subspan(offset, target.size()), target.begin());
  }

  std::string bytes_;
};

void require_memory(const std::string& name, std::int64_t bytes) {
  if (bytes < (64 << 20) || bytes <= memory_budget() / 4) return;
  fail(
      "{} is read whole, and {} MB are more than a quarter of this machine's memory; Parquet, "
      "Arrow, tar, TFRecord and NPY data can be of any size",
      name, bytes / 1'000'000);
}

}  // namespace

void Blob::require(std::int64_t offset, std::int64_t bytes) const {
  if (offset < 0 || bytes < 0 || offset > size_ || bytes > size_ - offset) {
    fail("{} is damaged or cut short: it has {} bytes, and {} are wanted from byte {} on", name(),
         size_, bytes, offset);
  }
}

void Blob::read(std::int64_t offset, std::span<std::byte> target) const {
  require(offset, std::ssize(target));
  if (!target.empty()) fetch(offset, target);
}

std::string Blob::read(std::int64_t offset, std::int64_t bytes) const {
  require(offset, bytes);
  std::string content;
  reserve_in_huge_pages(content, bytes);
  content.resize(bytes);
  read(offset, std::as_writable_bytes(std::span(content)));
  return content;
}

std::string Blob::whole() const {
  require_memory(name(), size_);
  return read(0, size_);
}

void reserve_in_huge_pages(std::string& text, std::int64_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  text.reserve(bytes);
  void* start = text.data();
  std::size_t room = bytes;
  if (std::align(huge_page, 2 * huge_page, start, room) != nullptr)
    madvise(start, room / huge_page * huge_page, MADV_HUGEPAGE);
}

void require_memory_for(std::span<const BlobPtr> blobs) {
  std::int64_t bytes = 0;
  for (const auto& blob : blobs) require_memory(blob->name(), bytes += blob->size());
}

BlobPtr file_blob(const std::filesystem::path& path) {
  const auto size = RandomAccessFile(path.c_str()).size();
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail_with_errno("read", path);
  // Unlike the time of the last write, that of the last change cannot be set back.
  auto version = std::format("{} {} {} {}.{}", absolute(path).string(), status.st_ino, size,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  return std::make_shared<FileBlob>(
      Blob::Identity{path, std::move(version), absolute(path),
                     status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec},
      size);
}

BlobPtr memory_blob(std::string bytes, Blob::Identity identity) {
  identity.is_slow = false;
  return std::make_shared<MemoryBlob>(std::move(bytes), std::move(identity));
}

std::string_view Scanner::from(std::int64_t offset, std::int64_t least) {
  offset = std::min(offset, blob_->size());
  const auto left = blob_->size() - offset;
  if (const char* memory = blob_->memory()) {
    return {memory + offset, static_cast<std::size_t>(std::min(left, std::max(least, 1L << 20)))};
  }
  const auto end = start_ + std::ssize(buffer_);
  if (offset < start_ || offset + std::min(least, left) > end) {
    detail::check_interrupt();
    constexpr std::int64_t page = 4096;
    const bool is_slow = blob_->identity().is_slow;
    const bool goes_on = offset >= start_ && offset <= end + (is_slow ? 4 << 20 : 4 * page);
    const auto grown = std::min<std::int64_t>(2 * std::ssize(buffer_), is_slow ? 8 << 20 : 1 << 18);
    buffer_.resize(std::min(left, std::max({least, page, goes_on ? grown : 0})));
    start_ = offset;
    blob_->read(offset, std::as_writable_bytes(std::span(buffer_)));
  }
  return std::string_view(buffer_).substr(offset - start_);
}

}  // namespace stoker
