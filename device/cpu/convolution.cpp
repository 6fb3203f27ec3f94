#include <stoker/device/cpu/convolution.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>

namespace stoker::cpu {
namespace {

void convolve(const kernels::ConvolutionJob& job) {
  // Each block of tiles reads all transformed filters, so they must stay in cache.
  constexpr std::int64_t most_channel_pairs = std::int64_t{256} * 256;
  const bool is_small = job.x_shape[3] * job.y_shape[3] <= most_channel_pairs;
  job.suits_winograd() && is_small ? convolve_by_winograd(job) : convolve_directly(job);
}

}  // namespace

void sum_rows(const float* data, std::int64_t rows, std::int64_t count, float* total) {
  parallel_ranges(count, rows_per_task(rows) * 4, [&](auto begin, auto end) {
    if (total != data) std::copy(data + begin, data + end, total + begin);
    for (std::int64_t row = 1; row < rows; ++row) {
      for (auto i = begin; i < end; ++i) total[i] += data[row * count + i];
    }
  });
}

template <>
void run(const primitive::Convolution& op, const Call& call) {
  convolve({op, call});
}

template <>
void run(const primitive::ConvolutionInputGrad& op, const Call& call) {
  convolve({op, call});
}

template <>
void run(const primitive::ConvolutionFilterGrad& op, const Call& call) {
  convolve({op, call});
}

}  // namespace stoker::cpu
