#include <stoker/device/cuda/warp_team.cuh>
#include <stoker/device/kernels/layer_norm.h>

namespace stoker::cuda {

template <>
void run(const primitive::LayerNorm& op, const Launch& launch) {
  const kernels::LayerNormJob job(op, launch);
  for_each_row(launch, job.rows, job);
}

template <>
void run(const primitive::LayerNormGrad& /*op*/, const Launch& launch) {
  const kernels::LayerNormGradJob job(launch);
  for_each_row(launch, job.rows, job);
}

}  // namespace stoker::cuda
