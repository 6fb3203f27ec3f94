#pragma once

#include <stoker/dataset/codecs/image_file.h>

#include <atomic>

namespace stoker {

/// Decoded images in a fixed budget of memory. What is in stays in: when every epoch is a new
/// order, no choice of what to evict would hit more often. Any thread may call any method.
class ImageCache {
 public:
  struct Entry {
    image::Header header;
    int shrink;
    image::Pixels pixels;
    std::size_t file_hash;
  };

  /// The budget covers the table of slots too. Memory is taken as images come.
  ImageCache(std::int64_t slots, std::int64_t budget);
  ImageCache(const ImageCache&) = delete;
  ImageCache& operator=(const ImageCache&) = delete;
  ~ImageCache();

  const Entry* find(std::int64_t slot) const;
  /// Decodes all of the file and keeps it, if there is room.
  void offer(std::int64_t slot, image::ImageFile& file, std::size_t file_hash);

  std::int64_t used_bytes() const { return used_; }
  /// Whether an image was turned away.
  bool is_full() const { return is_full_; }

 private:
  std::atomic_ref<const Entry*> place(std::int64_t slot) const;

  std::int64_t budget_;
  std::byte* memory_ = nullptr;  // Null if not even the table fits.
  std::atomic<std::int64_t> used_ = 0;
  std::atomic<bool> is_full_ = false;
};

}  // namespace stoker
