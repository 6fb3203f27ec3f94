#include "threads.h"

#include "queues.h"

#include <ucontext.h>

#include <algorithm>
#include <utility>

namespace simulator {
namespace {

using Place = std::array<void*, 5>;

// These are a hundred times as quick as swapcontext, which calls the system. The sanitizer must not
// take them for an exception's unwinding.
[[gnu::noinline, gnu::no_sanitize_address]] void jump(Place& to) {
  __builtin_longjmp(to.data(), 1);
}

[[gnu::noinline, gnu::no_sanitize_address]] void go_over(Place& from, Place& to) {
  if (__builtin_setjmp(from.data()) == 0) jump(to);
}

/// Runs one thread after another, and keeps one that waits.
struct Fiber {
  Place place;
  uint3 thread;
  Group waits_for;
  std::array<std::byte, 64 << 10> stack;
};

class BlockRunner {
 public:
  static BlockRunner& instance() {
    static auto* const runner = new BlockRunner;
    return *runner;
  }

  void run(const std::function<void()>& kernel) {
    kernel_ = &kernel;
    unstarted_ = count();
    is_reversed_ = !is_reversed_;
    while (unstarted_ > 0) resume(take_idle());
    while (!waiting_.empty()) {
      const bool warps_wait = std::ranges::count(waiting_, Group::Warp, &Fiber::waits_for) > 0;
      for (Fiber* fiber : std::exchange(waiting_, {})) {
        warps_wait && fiber->waits_for == Group::Block ? waiting_.push_back(fiber) : resume(fiber);
      }
    }
  }

  void pause(Group group) {
    current_->thread = threadIdx;
    current_->waits_for = group;
    leave_for(waiting_);
  }

 private:
  static unsigned count() { return blockDim.x * blockDim.y * blockDim.z; }

  void work() {
    for (;;) {
      leave_for(idle_);
      while (unstarted_ > 0) {
        const unsigned number = is_reversed_ ? --unstarted_ : count() - unstarted_--;
        threadIdx = {number % blockDim.x, number / blockDim.x % blockDim.y,
                     number / blockDim.x / blockDim.y};
        (*kernel_)();
      }
    }
  }

  [[gnu::noinline, gnu::no_sanitize_address]] void add_fiber() {
    current_ = new Fiber{};
    getcontext(&birth_);
    birth_.uc_stack = {current_->stack.data(), 0, current_->stack.size()};
    makecontext(&birth_, [] { instance().work(); }, 0);
    if (__builtin_setjmp(home_.data()) == 0) setcontext(&birth_);
  }

  Fiber* take_idle() {
    if (idle_.empty()) add_fiber();
    Fiber* fiber = idle_.back();
    idle_.pop_back();
    return fiber;
  }

  void resume(Fiber* fiber) {
    current_ = fiber;
    threadIdx = fiber->thread;
    go_over(home_, fiber->place);
  }

  void leave_for(std::vector<Fiber*>& list) {
    list.push_back(current_);
    go_over(current_->place, home_);
  }

  const std::function<void()>* kernel_ = nullptr;
  unsigned unstarted_ = 0;
  bool is_reversed_ = false;
  ucontext_t birth_{};
  Place home_{};
  Fiber* current_ = nullptr;
  std::vector<Fiber*> idle_;
  std::vector<Fiber*> waiting_;
};

bool fits(dim3 size, dim3 most) {
  return size.x > 0 && size.x <= most.x && size.y > 0 && size.y <= most.y && size.z > 0 &&
         size.z <= most.z;
}

}  // namespace

void wait_for(Group group) { BlockRunner::instance().pause(group); }

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> kernel) {
  const dim3 blocks = config.gridDim;
  const dim3 threads = config.blockDim;
  if (!fits(blocks, {INT32_MAX, 65'535, 65'535}) || !fits(threads, {1024, 1024, 64}) ||
      threads.x * threads.y * threads.z > most_block_threads ||
      config.dynamicSmemBytes > most_shared_bytes) {
    return cudaErrorInvalidConfiguration;
  }
  return enqueue(config.stream, [=, body = std::move(kernel)] {
    gridDim = blocks;
    blockDim = threads;
    for (unsigned z = 0; z < blocks.z; ++z) {
      for (unsigned y = 0; y < blocks.y; ++y) {
        for (unsigned x = 0; x < blocks.x; ++x) {
          blockIdx = {x, y, z};
          BlockRunner::instance().run(body);
        }
      }
    }
  });
}

}  // namespace simulator
