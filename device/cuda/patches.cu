#include <stoker/device/cuda/channels.cuh>
#include <stoker/device/cuda/convolution.h>

namespace stoker::cuda {

void multiply_patches(const kernels::ConvolutionJob& job, const Launch& launch) {
  const kernels::Sliding sliding(job.window, job.x_shape);
  const auto pixels = job.y_shape[1] * job.y_shape[2];
  const auto size = static_cast<unsigned>(job.filter_size());
  const float* x = job.x;
  auto* patches = launch.scratch<float>(job.images() * pixels * size);
  for_each(launch, job.images() * pixels * size, [=] __device__(unsigned i) {
    const Pixel pixel(i / size, sliding.rows.places, sliding.columns.places);
    const unsigned place = i % size / sliding.channels;
    const int row = sliding.rows.start(pixel.y) + place / sliding.columns.slide.size;
    const int column = sliding.columns.start(pixel.x) + place % sliding.columns.slide.size;
    const bool inside =
        row >= 0 && row < sliding.rows.length && column >= 0 && column < sliding.columns.length;
    patches[i] = inside ? x[pixel.image * sliding.input_size() + sliding.input_at(row, column) +
                            i % sliding.channels]
                        : 0;
  });
  // Parts of whole images, as short as they can be while their results stay small beside them.
  auto images = std::min(job.images(), ceil_div(std::max<std::int64_t>(size, 512), pixels));
  while (job.images() % images != 0) ++images;
  LongProduct{1, job.images() / images, images * pixels, job.filter_count(), size, job.precision}
      .run(launch, job.y, patches, job.result);
}

}  // namespace stoker::cuda
