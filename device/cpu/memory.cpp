#include <stoker/device/cpu/kernels.h>
#include <stoker/device/internal/block_pool.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>

namespace stoker::cpu {
namespace {

class HostPool final : public BlockPool {
 public:
  /// It outlives tensors in static storage.
  static HostPool& instance() {
    static auto* const pool = new HostPool;
    return *pool;
  }

 private:
  HostPool() : BlockPool(unless_sanitized(largest_kept)) {
    const auto unlock = [] { instance().mutex().unlock(); };
    pthread_atfork([] { instance().mutex().lock(); }, unlock, unlock);
  }

  static constexpr std::int64_t largest_kept = 256 << 20;
  static constexpr std::int64_t huge_page = 2 << 20;

  std::byte* acquire(std::int64_t bytes) override {
    void* block = nullptr;
    const bool huge = bytes >= huge_page;
    if (posix_memalign(&block, huge ? huge_page : 64, bytes) != 0) return nullptr;
    if (huge) madvise(block, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(block);
  }

  void release(std::byte* block) override { std::free(block); }

  [[noreturn]] void refuse(std::int64_t bytes) override {
    fail("out of memory on cpu: no room for {} MB more", ceil_div(bytes, 1'000'000));
  }
};

}  // namespace

std::shared_ptr<Buffer> allocate(std::int64_t bytes) {
  if (bytes > memory_budget()) {
    fail("out of memory on cpu: {} MB asked for at once, and this process may use {} MB",
         bytes / 1'000'000, memory_budget() / 1'000'000);
  }
  return HostPool::instance().allocate(bytes);
}

}  // namespace stoker::cpu
