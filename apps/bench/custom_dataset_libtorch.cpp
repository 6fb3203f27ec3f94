// LibTorch's loader on the same dataset as custom_dataset.cpp. compare.py builds this.

#include "custom_workload.h"

#include <torch/data.h>

namespace {

class Indices : public torch::data::datasets::Dataset<Indices, std::int64_t> {
 public:
  explicit Indices(const CustomWorkload& workload) : workload_(workload) {}

  std::int64_t get(std::size_t index) override {
    return workload_.get(static_cast<std::int64_t>(index));
  }
  std::optional<std::size_t> size() const override { return workload_.size(); }

 private:
  CustomWorkload workload_;
};

}  // namespace

int main(int count, char** arguments) try {
  const CustomWorkload workload(count, arguments);
  // A deep queue is its quickest setting for cheap samples, and costs nothing for dear ones.
  const auto options = torch::data::DataLoaderOptions(CustomWorkload::batch_size)
                           .workers(workload.workers)
                           .max_jobs(std::size_t{256} * workload.workers);
  const auto loader = torch::data::make_data_loader<torch::data::samplers::RandomSampler>(
      Indices(workload), options);
  workload.report(*loader);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
