#include "support/spy_backend.h"
#include "support/support.h"

#include <dlpack/dlpack.h>

namespace stoker::test {
namespace {

TEST_CASE("an exported view shares its memory, and owns it until the deleter is called") {
  auto buffer = Device().backend().allocate(48);
  const std::weak_ptr<Buffer> watch = buffer;
  Tensor whole = Tensor::wrap(std::move(buffer), Layout::contiguous(DType::Int32, {3, 4}));
  whole.copy_from(arange(12).reshape({3, 4}));
  const std::int32_t* first = whole.data<std::int32_t>().data();
  DLManagedTensor* managed = to_dlpack(whole.transpose().slice(0, 1, 3));
  whole = {};

  const DLTensor& view = managed->dl_tensor;
  CHECK(view.device.device_type == kDLCPU);
  CHECK(Integers(view.shape, view.shape + view.ndim) == Integers{2, 3});
  CHECK(view.data == first + 1);
  CHECK(static_cast<std::int32_t*>(view.data)[view.strides[0] + 2 * view.strides[1]] == 10);
  CHECK(!watch.expired());
  managed->deleter(managed);
  CHECK(watch.expired());
}

TEST_CASE("each type has DLPack's code") {
  const auto code_of = [](DType dtype) {
    const Device local = device().backend().dlpack_device() ? device() : Device();
    DLManagedTensor* managed = to_dlpack(zeros({2}, dtype, local));
    CHECK(managed->dl_tensor.device.device_type == (local.is_cpu() ? kDLCPU : kDLCUDA));
    const DLDataType type = managed->dl_tensor.dtype;
    managed->deleter(managed);
    return std::pair<int, int>(type.code, type.bits);
  };
  CHECK(code_of(DType::Bool) == std::pair(6, 8));
  CHECK(code_of(DType::UInt16) == std::pair<int, int>(kDLUInt, 16));
  CHECK(code_of(DType::Int64) == std::pair<int, int>(kDLInt, 64));
  CHECK(code_of(DType::Float16) == std::pair<int, int>(kDLFloat, 16));
  CHECK(code_of(DType::BFloat16) == std::pair<int, int>(kDLBfloat, 16));
  CHECK_ERROR(to_dlpack(zeros({2}, DType::Float32, SpyBackend::on(Device()))),
              "cannot use the memory of spy:cpu");
}

}  // namespace
}  // namespace stoker::test
