#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace stoker::detail {

/// The first member of whatever goes through a queue. The queue orders a slot's next use after its
/// last one with fences, which ThreadSanitizer cannot see. This states that one ordering and no
/// other, so that the tests need no suppression.
struct QueueSlot {
#ifdef __SANITIZE_THREAD__
  QueueSlot() { __tsan_acquire(this); }
  QueueSlot(const QueueSlot& /*other*/) noexcept : QueueSlot() {}
  QueueSlot& operator=(const QueueSlot&) = default;
  ~QueueSlot() { __tsan_release(this); }
#endif
};

}  // namespace stoker::detail
