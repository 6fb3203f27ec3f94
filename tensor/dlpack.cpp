#include <stoker/tensor/dlpack.h>
#include <stoker/tensor/internal/dlpack_type.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/internal/state.h>

namespace stoker {
namespace {

struct Export {
  DLManagedTensor managed{};
  std::shared_ptr<Buffer> buffer;
  Device device;
  Layout layout;
  ForeignStream stream;
};

void release(DLManagedTensor* managed) {
  const std::unique_ptr<Export> owned(static_cast<Export*>(managed->manager_ctx));
  owned->device.backend().take_back(owned->stream);
}

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& tensor, ForeignStream stream) {
  detail::Recorder::refuse_if_recording("export a tensor");
  const Device device = tensor.device();
  const auto place = device.backend().dlpack_device();
  if (!place) fail("to_dlpack: other frameworks cannot use the memory of {}", device);
  const auto& storage = *tensor.state()->storage;
  std::byte* data = storage.binding().buffer->address + tensor.layout().offset_bytes();
  device.backend().hand_over(stream);

  auto* owned = new Export{{}, storage.buffer, device, tensor.layout(), stream};
  owned->managed = {{.data = tensor.count() > 0 ? data : nullptr,
                     .device = {static_cast<DLDeviceType>(place->type), place->number},
                     .ndim = tensor.rank(),
                     .dtype = detail::dlpack_type(tensor.dtype()),
                     .shape = owned->layout.shape.begin(),
                     .strides = owned->layout.strides.begin(),
                     .byte_offset = 0},
                    owned,
                    release};
  return &owned->managed;
}

}  // namespace stoker
