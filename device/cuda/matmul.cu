#include <stoker/device/cuda/grid.cuh>
#include <stoker/device/cuda/matmul.h>
#include <stoker/device/kernels/map_formulas.h>
#include <stoker/device/kernels/matrix.h>

// Small products take as long as their chain of dependent steps, and cuBLASLt gives them few blocks
// and often a second kernel. Here a block takes one small tile and shares the inner sum among its
// threads, so that even a small result fills the GPU.
namespace stoker::cuda {
namespace {

constexpr int side = 16;
constexpr int groups = block_threads / side;  // Each has 16 threads, with 4 x 4 results each.

/// A's rows or B's columns, which are "lines" along the inner axis.
struct Lines {
  const float* data;
  std::int64_t batch_stride;
  std::int64_t leading;
  int count;
  bool adjacent;  // Whether neighbouring lines, rather than a line's elements, are adjacent.
};

/// A thread's share of each stretch of the inner axis, on its way from global to shared memory:
/// every 16th element of one line, chosen so that loads coalesce.
template <int Depth>
class Stage {
 public:
  using Shared = float[Depth][side + 4];

  __device__ Stage(const Lines& lines, int first_line, int inner) {
    const int t = static_cast<int>(threadIdx.x);
    line_ = lines.adjacent ? t % side : t / 8 % side;
    depth_ = lines.adjacent ? t / side : t % 8 + t / (8 * side) * 8;
    const std::int64_t along = lines.adjacent ? lines.leading : 1;
    const std::int64_t across = lines.adjacent ? 1 : lines.leading;
    next_ = lines.data + blockIdx.z * lines.batch_stride + (first_line + line_) * across +
            depth_ * along;
    step_ = groups * along;
    left_ = first_line + line_ < lines.count ? inner - depth_ : 0;
  }

  __device__ void load() {
#pragma unroll
    for (int i = 0; i < each; ++i, next_ += step_)
      values_[i] = i * groups < left_ ? __ldg(next_) : 0;
    left_ -= Depth;
  }

  __device__ void store(Shared& shared) const {
#pragma unroll
    for (int i = 0; i < each; ++i) shared[depth_ + i * groups][line_] = values_[i];
  }

 private:
  static constexpr int each = Depth / groups;

  const float* next_;
  std::int64_t step_;
  int left_, line_, depth_;
  float values_[each];
};

template <int Depth>
__global__ void __launch_bounds__(block_threads)
    small_product_kernel(Lines a, Lines b, int inner, const float* bias, bool relu, float* c) {
  __shared__ union alignas(16) {
    typename Stage<Depth>::Shared operands[2];
    float partials[groups][side * side];
  } shared;
  const int group = threadIdx.x / side;
  const int row = threadIdx.x % side / 4 * 4;
  const int column = threadIdx.x % 4 * 4;
  const int first_row = blockIdx.y * side;
  const int first_column = blockIdx.x * side;

  Stage<Depth> left(a, first_row, inner);
  Stage<Depth> right(b, first_column, inner);
  float sums[4][4]{};
  left.load();
  right.load();
  for (int first = 0; first < inner; first += Depth) {
    left.store(shared.operands[0]);
    right.store(shared.operands[1]);
    __syncthreads();
    left.load();
    right.load();
#pragma unroll
    for (int step = 0; step < Depth; step += groups) {
      const auto x = Pack<4>::load(&shared.operands[0][step + group][row]);
      const auto y = Pack<4>::load(&shared.operands[1][step + group][column]);
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) sums[i][j] += x[i] * y[j];
      }
    }
    __syncthreads();
  }

  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) shared.partials[group][(row + i) * side + column + j] = sums[i][j];
  }
  __syncthreads();
  const int m = first_row + threadIdx.x / side;
  const int n = first_column + threadIdx.x % side;
  if (m >= a.count || n >= b.count) return;
  float total = 0;
  for (int g = 0; g < groups; ++g) total += shared.partials[g][threadIdx.x];
  if (bias != nullptr) total += bias[n];
  c[(std::int64_t{blockIdx.z} * a.count + m) * b.count + n] = relu ? kernels::relu(total) : total;
}

}  // namespace

template <>
void run(const primitive::MatMul& op, const Launch& launch) {
  const Shape& shape = launch.output_shape(0);
  const auto inner = launch.input_shape(0)[2];
  const auto down = ceil_div(shape[1], side);
  const auto across = ceil_div(shape[2], side);
  // A result that is thinner than cuBLASLt's tiles stays here for longer.
  const auto most_work = std::min(down, across) == 1 ? 4096 : 1024;
  if (inner > 1024 || shape[0] * down * across * ceil_div(inner, 128) > most_work) {
    multiply_with_cublas(op, launch);
    return;
  }
  const kernels::Matrices a(launch.input_layout(0));
  const kernels::Matrices b(launch.input_layout(1));
  const auto kernel = inner <= 128 ? small_product_kernel<128> : small_product_kernel<256>;
  start(launch, {dim3(across, down, shape[0])}, kernel,
        {launch.input(0), a.batch_stride, a.leading, static_cast<int>(shape[1]), a.transposed},
        {launch.input(1), b.batch_stride, b.leading, static_cast<int>(shape[2]), !b.transposed},
        static_cast<int>(inner), launch.input(2), op.relu, launch.output(0));
}

}  // namespace stoker::cuda
