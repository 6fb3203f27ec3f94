#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/readback.h>

namespace stoker {

Readback::Readback(const Tensor& tensor)
    : layout_(Layout::contiguous(tensor.dtype(), tensor.shape())) {
  detail::Recorder::refuse_if_recording("read a tensor back");
  const Tensor dense = tensor.detach().contiguous();
  download_ = tensor.device().backend().download(
      dense.state()->storage->binding(dense.layout().offset_bytes()), layout_.span_bytes());
}

Tensor Readback::get() const {
  return detail::upload_values(layout_, Device(), [&](void* data) {
    std::ranges::copy(download_->wait(), static_cast<std::byte*>(data));
  });
}

}  // namespace stoker
