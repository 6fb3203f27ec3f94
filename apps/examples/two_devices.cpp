// One pipeline that feeds two devices. It fits a linear model on both, and fails if it does not.
//
//   two_devices [FIRST SECOND]   as in cuda:0 cuda:1; by default the CPU stands in for each

#include <stoker/loader.h>

#include <future>
#include <iostream>

namespace {

using stoker::Tensor;

/// On the batch's own device. Gradients flow back through the move of the weights.
Tensor squared_error(const stoker::RecordBatch& batch, const Tensor& weights) {
  const Tensor error = matmul(batch["x"], weights.to(batch["x"].device())) - batch["y"];
  return sum(error * error);
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector devices{stoker::Device(count > 2 ? arguments[1] : "cpu"),
                            stoker::Device(count > 2 ? arguments[2] : "cpu")};
  stoker::Random random;
  const Tensor x = normal({1000, 8}, random);
  const auto data = stoker::from_tensors({{"x", x}, {"y", matmul(x, normal({8, 1}, random))}});
  Tensor weights = stoker::zeros({8, 1});

  // Training takes a batch for every device at once, and they all get equally many.
  stoker::MultiDeviceIterator training(stoker::DataLoader(data, {.shuffle = true}), devices);
  for (; training.epoch() < 5; training.restart()) {
    while (const auto batches = training.next_all()) {
      weights.set_requires_grad();
      for (const auto& batch : *batches) squared_error(batch, weights).backward();
      weights = (weights - 0.002 * weights.grad()).detach();
    }
  }

  // Evaluation has a thread for each device, and counts each sample once.
  const stoker::MultiDeviceIterator evaluation(stoker::DataLoader(data, {.batch_size = 64}),
                                               devices);
  const auto total_on = [&weights, handle = evaluation.handle()](int shard) {
    double total = 0;
    while (const auto batch = handle.next(shard)) total += squared_error(*batch, weights).item();
    return total;
  };
  auto second = std::async(std::launch::async, total_on, 1);
  const double first = total_on(0);
  const double error = (first + second.get()) / static_cast<double>(data.size());
  std::cout << "mean squared error: " << error << '\n';
  return error < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
