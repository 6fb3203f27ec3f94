#pragma once

#include <stoker/train/ranks.h>

namespace stoker {

/// Sums buckets in place over this process's devices and over all ranks, beside the computation.
class Summer {
 public:
  /// NCCL if that module is there and each device of each rank is a GPU of its own, and otherwise
  /// by way of the host. All ranks call it.
  static std::unique_ptr<Summer> make(const std::vector<Device>& devices, const Ranks& ranks);
  virtual ~Summer() = default;

  virtual std::string_view name() const = 0;
  /// The work so far on its device completes the bucket, which is contiguous float32. Each device
  /// offers all of its buckets in one order, before the next device offers any.
  virtual void offer(int device, const Tensor& bucket) = 0;
  /// Work from now on sees the sums.
  virtual void finish() = 0;
};

}  // namespace stoker
