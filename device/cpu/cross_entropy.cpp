#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/internal/index_errors.h>

#include <Eigen/Core>

#include <cmath>

namespace stoker::cpu {

template <>
void run(const primitive::CrossEntropy& /*op*/, const Call& call) {
  const auto classes = call.input_shape(0)[1];
  parallel_ranges(call.input_shape(0)[0], rows_per_task(classes), [&](auto begin, auto end) {
    // Eigen's order of summing follows alignment, so it works in an aligned array of its own.
    Eigen::ArrayXf row(classes);
    for (auto i = begin; i < end; ++i) {
      const auto label = call.input<std::int64_t>(1)[i];
      if (label < 0 || label >= classes) refuse_label(label, classes);
      row = Eigen::ArrayXf::Map(call.input(0) + i * classes, classes);
      row -= row.maxCoeff();
      const float chosen = row[label];
      row = row.exp();
      const float total = row.sum();
      call.output(0)[i] = std::log(total) - chosen;
      row /= total;
      row[label] -= 1;
      // Denormals would slow every product of the backward pass.
      Eigen::ArrayXf::Map(call.output(1) + i * classes, classes) =
          (row.abs() < 1e-30F).select(0.0F, row);
    }
  });
}

}  // namespace stoker::cpu
