#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// A tensor's present values, on their way to the host. Unlike `item` and `to`, starting this does
/// not wait for the device, which can go on to change the tensor.
class Readback {
 public:
  explicit Readback(const Tensor& tensor);

  bool is_ready() const { return download_->is_done(); }
  /// A new tensor on the CPU. It waits for these values, and not for later work.
  Tensor get() const;

 private:
  Layout layout_;
  std::shared_ptr<Download> download_;
};

}  // namespace stoker
