#include <stoker/device/cuda/warp_team.cuh>

namespace stoker::cuda {

template <>
void run(const primitive::CrossEntropy& /*op*/, const Launch& launch) {
  const auto classes = launch.input_shape(0)[1];
  const float* logits = launch.input(0);
  const auto* labels = launch.input<std::int64_t>(1);
  float* loss = launch.output(0);
  float* gradient = launch.output(1);
  BadIndex* bad = launch.bad_index();
  for_each_row(launch, launch.input_shape(0)[0], [=] __device__(WarpTeam team, std::int64_t row) {
    const float* x = logits + row * classes;
    const auto label = labels[row];
    const bool valid = label >= 0 && label < classes;
    const float top = team.highest(classes, [&](std::int64_t i) { return x[i]; });
    const float total = team.sum(classes, [&](std::int64_t i) { return expf(x[i] - top); });
    team.each(classes, [&](std::int64_t i) {
      gradient[row * classes + i] = expf(x[i] - top) / total - (i == label ? 1.0F : 0.0F);
    });
    if (threadIdx.x != 0) return;
    loss[row] = valid ? logf(total) - (x[label] - top) : NAN;
    if (!valid) *bad = {label, classes, BadIndex::Kind::Label};
  });
}

}  // namespace stoker::cuda
