#pragma once

#include <omp.h>

#include <csignal>
#include <initializer_list>

namespace stoker::cpu {

/// While it lives, oneDNN keeps to the calling thread, so that OpenMP's pool never spins against
/// oneTBB's. The thread's own OpenMP setting comes back afterwards.
///
/// Signals wait too: oneDNN's long products move the stack pointer to the edge of a block on the
/// heap, beyond which a handler's frame would be written.
class SingleThreaded {
 public:
  SingleThreaded() {
    omp_set_num_threads(1);
    sigset_t held;
    sigfillset(&held);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&held, fault);
    pthread_sigmask(SIG_BLOCK, &held, &previous_mask_);
  }
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
  ~SingleThreaded() {
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
    omp_set_num_threads(previous_);
  }

 private:
  int previous_ = omp_get_max_threads();
  sigset_t previous_mask_{};
};

}  // namespace stoker::cpu
