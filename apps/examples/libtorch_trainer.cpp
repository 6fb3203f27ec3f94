// A LibTorch trainer on Stoker's loader. Each batch becomes torch tensors with no copy.
//
//   libtorch_trainer DATA   as in fashion-mnist
//
// Link it with stoker::loader and LibTorch.

#include <stoker/loader.h>

#include <ATen/DLConvertor.h>
#include <torch/nn.h>
#include <torch/optim.h>

#include <iostream>

namespace {

/// It keeps the batch's memory alive for as long as LibTorch needs it.
torch::Tensor to_torch(const stoker::Tensor& tensor) {
  torch::Tensor shared = at::fromDLPack(stoker::to_dlpack(tensor));
  TORCH_CHECK(shared.data_ptr() == tensor.bytes().data(), "the tensor was copied");
  return shared;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument("arguments: DATA");
  const auto data = stoker::open(arguments[1], {.split = "train"});
  const stoker::Transforms transform{stoker::measure_normalize(data)};
  stoker::DataLoader training(data, {.batch_size = 128, .shuffle = true, .transform = transform});
  stoker::DataLoader testing(stoker::open(arguments[1], {.split = "test"}),
                             {.batch_size = 512, .transform = transform});

  torch::manual_seed(0);
  torch::nn::Sequential model(torch::nn::Flatten(),
                              torch::nn::Linear(data.field("image").shape.count(), 128),
                              torch::nn::ReLU(), torch::nn::Linear(128, data.classes().size()));
  torch::optim::AdamW optimizer(model->parameters());
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const auto& batch : training) {
      optimizer.zero_grad();
      const torch::Tensor scores = model->forward(to_torch(batch["image"]));
      torch::nn::functional::cross_entropy(scores, to_torch(batch["label"])).backward();
      optimizer.step();
    }
  }

  const torch::NoGradGuard no_grad;
  std::vector<torch::Tensor> guesses;
  std::vector<torch::Tensor> labels;  // They outlive their batches.
  for (const auto& batch : testing) {
    guesses.push_back(model->forward(to_torch(batch["image"])).argmax(1));
    labels.push_back(to_torch(batch["label"]));
  }
  const torch::Tensor hits = torch::cat(guesses).eq(torch::cat(labels));
  std::cout << "test accuracy: " << hits.to(torch::kFloat).mean().item<float>() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
