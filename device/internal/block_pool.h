#pragma once

#include <stoker/device/backend.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

namespace stoker {

/// Rounds a size up by at most an eighth, so that similar requests share blocks.
std::int64_t size_class(std::int64_t bytes);

/// For a pool of real memory: kept blocks would hide overruns and stale pointers from the
/// sanitizer.
constexpr std::int64_t unless_sanitized([[maybe_unused]] std::int64_t largest_kept) {
#ifdef __SANITIZE_ADDRESS__
  return 0;
#else
  return largest_kept;
#endif
}

/// Keeps released blocks for the next request of their size class. A thread gets the newest that it
/// took itself, if there is one, since that is the likeliest to be in its core's cache. The pool
/// keeps about as much as was once in use at the same time, and must outlive its buffers.
class BlockPool {
 public:
  /// Blocks above `largest_kept` bytes go straight back to the system.
  explicit BlockPool(std::int64_t largest_kept) : largest_kept_(largest_kept) {}
  virtual ~BlockPool() = default;

  std::shared_ptr<Buffer> allocate(std::int64_t bytes);

  /// While it is locked no thread is inside the pool, so the process can be forked.
  std::mutex& mutex() { return mutex_; }

 protected:
  /// Null if there is no room.
  virtual std::byte* acquire(std::int64_t bytes) = 0;
  virtual void release(std::byte* block) = 0;
  /// Throws the error for a request that cannot be met.
  [[noreturn]] virtual void refuse(std::int64_t bytes) = 0;
  /// For the destructor of a pool that does not last as long as the program.
  void drain() noexcept;

 private:
  class Lease;

  struct Kept {
    std::byte* block;
    std::thread::id taker;
  };

  std::int64_t block_size(std::int64_t bytes) const;
  std::byte* take(std::int64_t size);
  void give_back(Kept block, std::int64_t size);
  void release_kept();

  std::int64_t largest_kept_;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, std::vector<Kept>> kept_;
  std::int64_t kept_bytes_ = 0;
  std::int64_t used_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
};

}  // namespace stoker
