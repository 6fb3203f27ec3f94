// How fast the loader moves batches to a GPU, beside a bare copy from pinned memory of the same
// size. Prints a line for each batch size and worker count.

#include <stoker/loader.h>

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdio>

namespace {

using namespace stoker;

/// Calls `round`, which gives the bytes that it moved, for a second after a warm-up.
template <class Round>
double gigabytes_per_second(const Round& round) {
  round();
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  std::int64_t bytes = 0;
  for (; elapsed.count() < 1; elapsed = std::chrono::steady_clock::now() - start) bytes += round();
  return static_cast<double>(bytes) / elapsed.count() / 1e9;
}

double bare_rate(std::int64_t bytes) {
  const auto check = [](cudaError_t status) {
    if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
  };
  constexpr int copies = 64;
  void* host = nullptr;
  void* device = nullptr;
  check(cudaMallocHost(&host, bytes));
  check(cudaMalloc(&device, bytes));
  const double rate = gigabytes_per_second([&] {
    for (int i = 0; i < copies; ++i) {
      check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice));
    }
    check(cudaDeviceSynchronize());
    return copies * bytes;
  });
  check(cudaFree(device));
  check(cudaFreeHost(host));
  return rate;
}

/// Leaves its rows as they are, so that the upload is timed without the gathering.
struct Untouched final : Source {
  using Source::Source;
  void read(std::span<const std::int64_t> /*indices*/, RowSink& /*sink*/,
            const std::stop_token& /*stop*/) const override {}
};

double loader_rate(const Dataset& dataset, const LoaderOptions& options) {
  DataLoader loader(dataset, options);
  return gigabytes_per_second([&] {
    std::int64_t bytes = 0;
    for (const auto& batch : loader) bytes += batch["image"].count();
    options.device.synchronize();
    return bytes;
  });
}

}  // namespace

int main() try {
  const Device gpu("cuda");
  struct Workload {
    Shape images;
    std::int64_t batch_size;
  };
  for (const auto& [images, batch_size] :
       {Workload{{60'000, 1, 28, 28}, 128}, Workload{{16'384, 3, 224, 224}, 64}}) {
    const Dataset dataset = from_tensors({{"image", full(images, 7, DType::UInt8)}});
    const auto batch_bytes = batch_size * dataset.field("image").bytes();
    const double bare = bare_rate(batch_bytes);
    const auto report = [&, size = batch_size](const char* what, const Dataset& data, int workers,
                                               std::int64_t resident = 0) {
      const double ours = loader_rate(data, {.batch_size = size,
                                             .shuffle = true,
                                             .workers = workers,
                                             .device = gpu,
                                             .resident_bytes = resident});
      std::printf("%ld kB batches, %s, %2d workers: %5.1f GB/s, %3.0f%% of a bare copy's %.1f\n",
                  batch_bytes / 1000, what, workers, ours, 100 * ours / bare, bare);
    };
    report("upload alone", Dataset(std::make_shared<Untouched>(dataset.source().schema())), 2);
    for (const int workers : {1, 4, 16}) report("shuffled", dataset, workers);
    report("kept on the GPU", dataset, 2, INT64_MAX);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
