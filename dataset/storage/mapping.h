#pragma once

#include <stoker/dataset/storage/blob.h>
#include <stoker/dataset/storage/process_mutex.h>

#include <vector>

namespace stoker {

/// Throws if a local file is no longer as it was when `blob` was made.
void require_unchanged(const Blob& blob);

/// A local file as memory, for `Peek`. However large the files are, all maps together hold on to
/// about 800 MB of the page cache at most.
class Mapping {
 public:
  explicit Mapping(const Blob& blob) : blob_(blob) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

 private:
  friend class Peek;

  /// Null if the file cannot be mapped.
  const char* address();
  void touch(std::int64_t offset, std::int64_t bytes);
  static void let_go_of_all();

  const Blob& blob_;
  std::atomic<char*> address_ = nullptr;
  std::atomic<bool> is_refused_ = false;
  std::atomic<bool> has_faulted_ = false;
  std::vector<std::atomic<bool>> is_held_;  // For each region of the file.
};

/// Looks at short stretches of blobs, on one thread, where it can without a copy or a system call.
/// A file that is cut short meanwhile raises no SIGBUS: it shows zeros, and `confirm` throws.
class Peek {
 public:
  Peek();
  Peek(const Peek&) = delete;
  Peek& operator=(const Peek&) = delete;
  ~Peek();

  /// Valid until the next call, and at any alignment.
  std::string_view at(const Blob& blob, std::int64_t offset, std::int64_t bytes);
  /// All of the blob if it can be had without reading, and else null. `touch` must be told of what
  /// is used.
  const char* all_of(const Blob& blob);
  static void touch(const Blob& blob, std::int64_t offset, std::int64_t bytes);
  /// For each of these rows of an array.
  static void touch_rows(const Blob& blob, std::int64_t offset, std::int64_t stride,
                         std::int64_t bytes, std::span<const std::int64_t> rows);

  /// Throws if what was seen may not be what the files held.
  void confirm() const;

 private:
  static void catch_faults();

  std::vector<Mapping*> seen_;
  std::string buffer_;
  Peek* outer_;
};

}  // namespace stoker
