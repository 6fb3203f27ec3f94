#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace stoker::cuda {

/// Throws an error that names `what` unless `status` is success.
void check(cudaError_t status, const char* what);

/// Owns a handle of a CUDA library. Errors are dropped: at exit, the driver may be gone already.
template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    static_cast<void>(Destroy(handle));
  }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;

/// A stream of the current device that does not wait for the default stream.
Stream make_stream();

/// An event of the current device. One that was never recorded counts as complete.
class Event {
 public:
  /// A thread that waits for it spins, unless the flags have `cudaEventBlockingSync`.
  explicit Event(unsigned flags = 0);
  cudaEvent_t get() const { return event_.get(); }
  /// On the host.
  void wait() const { check(cudaEventSynchronize(get()), "waiting for earlier work"); }

  bool is_done() const;

 private:
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

/// Makes a device current on this thread, and then puts the host program's own back, unless that
/// is unused: choosing a device takes hundreds of megabytes of it, and each new thread has GPU 0.
class CurrentDevice {
 public:
  explicit CurrentDevice(int index);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  int index_;
  int previous_ = 0;
};

}  // namespace stoker::cuda
