#include <stoker/tensor/dlpack.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/internal/state.h>

#include <dlpack/dlpack.h>

namespace stoker {
namespace {

struct Export {
  DLManagedTensor managed{};
  std::shared_ptr<Buffer> buffer;
  Device device;
  Layout layout;
};

DLDataType type_of(DType dtype) {
  constexpr int bool_code = 6;  // kDLBool, which headers before 0.8 lack.
  const int code = visit_dtype(dtype, [&]<class T>(T) -> int {
    if (dtype == DType::Bool) return bool_code;
    if (is_floating(dtype)) return dtype == DType::BFloat16 ? kDLBfloat : kDLFloat;
    return std::is_signed_v<T> ? kDLInt : kDLUInt;
  });
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

void release(DLManagedTensor* managed) {
  const std::unique_ptr<Export> owned(static_cast<Export*>(managed->manager_ctx));
  owned->device.backend().wait_for_other_users();
}

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  detail::Recorder::refuse_if_recording("export a tensor");
  const Device device = tensor.device();
  const auto place = device.backend().dlpack_device();
  if (!place) fail("to_dlpack: other frameworks cannot use the memory of {}", device);
  const auto& storage = *tensor.state()->storage;
  std::byte* data = storage.binding().buffer->address + tensor.layout().offset_bytes();
  device.synchronize();

  auto* owned = new Export{{}, storage.buffer, device, tensor.layout()};
  owned->managed = {{.data = tensor.count() > 0 ? data : nullptr,
                     .device = {static_cast<DLDeviceType>(place->type), place->number},
                     .ndim = tensor.rank(),
                     .dtype = type_of(tensor.dtype()),
                     .shape = owned->layout.shape.begin(),
                     .strides = owned->layout.strides.begin(),
                     .byte_offset = 0},
                    owned,
                    release};
  return &owned->managed;
}

}  // namespace stoker
