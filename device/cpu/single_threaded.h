#pragma once

#include <omp.h>

namespace stoker::cpu {

/// While it lives, oneDNN keeps to the calling thread, so that OpenMP's pool never spins against
/// oneTBB's. The thread's own OpenMP setting comes back afterwards.
class SingleThreaded {
 public:
  SingleThreaded() { omp_set_num_threads(1); }
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
  ~SingleThreaded() { omp_set_num_threads(previous_); }

 private:
  int previous_ = omp_get_max_threads();
};

}  // namespace stoker::cpu
