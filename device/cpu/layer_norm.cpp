#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/lane_team.h>
#include <stoker/device/cpu/lanes.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/kernels/layer_norm.h>

namespace stoker::cpu {
namespace {

template <class Job>
void for_each_row(const Job& job) {
  parallel_ranges(job.rows, rows_per_task(job.width), [&](auto begin, auto end) {
    with_lanes([=](auto /*width*/) {
      for (auto row = begin; row < end; ++row) job(LaneTeam(), row);
    });
  });
}

}  // namespace

template <>
void run(const primitive::LayerNorm& op, const Call& call) {
  for_each_row(kernels::LayerNormJob(op, call));
}

template <>
void run(const primitive::LayerNormGrad& /*op*/, const Call& call) {
  for_each_row(kernels::LayerNormGradJob(call));
}

}  // namespace stoker::cpu
