#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/cpu/single_threaded.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/map_formulas.h>
#include <stoker/device/kernels/matrix.h>

#include <oneapi/dnnl/dnnl.h>

namespace stoker::cpu {
namespace {

struct TileSize {
  std::int64_t rows;
  std::int64_t columns;
};

/// Halves the result until there are tasks for many cores, or a task gets too small to pay for
/// packing its operands.
TileSize choose_tile(std::int64_t batches, std::int64_t m, std::int64_t n, std::int64_t k) {
  constexpr std::int64_t enough_tasks = 64;
  constexpr std::int64_t least_work = 1 << 21;
  constexpr std::int64_t least_side = 64;
  TileSize tile{m, n};
  while (batches * ceil_div(m, tile.rows) * ceil_div(n, tile.columns) < enough_tasks &&
         tile.rows * tile.columns >= 2 * least_work / k) {
    auto& side = tile.rows > tile.columns ? tile.rows : tile.columns;
    if (side < 2 * least_side) break;
    side = round_up(ceil_div(side, 2), 16);
  }
  return tile;
}

void finish_row(float* __restrict row, const float* bias, bool relu, std::int64_t count) {
  for (std::int64_t i = 0; bias != nullptr && i < count; ++i) row[i] += bias[i];
  for (std::int64_t i = 0; relu && i < count; ++i) row[i] = kernels::relu(row[i]);
}

}  // namespace

template <>
void run(const primitive::MatMul& op, const Call& call) {
  const kernels::Matrices a(call.input_layout(0));
  const kernels::Matrices b(call.input_layout(1));
  const auto batches = call.output_shape(0)[0];
  const auto m = call.output_shape(0)[1];
  const auto n = call.output_shape(0)[2];
  const auto k = call.input_shape(0)[2];
  const TileSize tile = choose_tile(batches, m, n, k);
  const auto down = ceil_div(m, tile.rows);
  const auto across = ceil_div(n, tile.columns);
  parallel_for(batches * down * across, [&](std::int64_t task) {
    const auto batch = task / (down * across);
    const auto row = task % down * tile.rows;
    const auto column = task / down % across * tile.columns;
    const auto rows = std::min(tile.rows, m - row);
    const auto columns = std::min(tile.columns, n - column);
    float* result = call.output(0) + (batch * m + row) * n + column;
    const SingleThreaded single_threaded;
    const auto status =
        dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, k, 1,
                   call.input(0) + a.offset(batch, row, 0), a.leading,
                   call.input(1) + b.offset(batch, 0, column), b.leading, 0, result, n);
    if (status != dnnl_success) fail("matmul: oneDNN failed with status {}", int{status});
    const float* bias = call.input_count() > 2 ? call.input(2) + column : nullptr;
    for (std::int64_t i = 0; i < rows; ++i) finish_row(result + i * n, bias, op.relu, columns);
  });
}

}  // namespace stoker::cpu
