#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/rows.h>
#include <stoker/tensor/internal/state.h>

namespace stoker::detail {

void put_rows(const Tensor& target, const Tensor& indices, const Tensor& rows) {
  const auto width = rows.count() / rows.size(0);
  evaluate(primitive::PutRows{}, {rows.reshape({rows.size(0), width}), indices},
           {target.reshape({target.size(0), width})});
}

Tensor gather_crops(const Tensor& images, const Tensor& indices, const Tensor& frames,
                    const CropOptions& options) {
  const auto& [height, width, channels_last, levels] = options;
  const Shape crop =
      channels_last ? Shape{height, width, images.size(1)} : Shape{images.size(1), height, width};
  const Tensor crops = empty(crop.batched(frames.size(1)).batched(frames.size(0)),
                             levels ? DType::Float32 : images.dtype(), images.device());
  std::vector inputs{images, indices, frames};
  if (levels) inputs.insert(inputs.end(), {levels->scale.flatten(), levels->shift.flatten()});
  evaluate(primitive::GatherCrops{channels_last}, inputs, {crops});
  return channels_last ? crops.permute({0, 1, 4, 2, 3}) : crops;
}

}  // namespace stoker::detail
