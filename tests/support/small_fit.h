#pragma once

#include <stoker/stoker.h>

#include <deque>

namespace stoker::test {

/// A fit that can be shared among devices or ranks, and should come out the same however it is.
struct SmallFit {
  std::int64_t samples = 53;
  std::int64_t batch = 16;  // Over all replicas.
  std::string layers = R"(layers = [{type = "linear", outputs = 400}, {type = "tanh"},
                                    {type = "linear", outputs = 400}, {type = "tanh"}, {type = "linear"}])";
  FitOptions options = {.epochs = 3};

  struct Result {
    FitProgress progress;
    std::vector<float> weights;
  };

  Result run(const std::vector<Device>& devices, const Ranks& ranks = {}) const {
    Random random(1);
    const Tensor x = normal({samples, 6}, random);
    const Dataset data = from_tensors({{"image", x}, {"label", argmax(x.slice(1, 0, 3))}});
    LoaderOptions loading{.batch_size = batch,
                          .rank = ranks.rank(),
                          .world_size = ranks.size(),
                          .batch_is_global = true,
                          .device = devices[0]};
    DataLoader validation(data, loading);
    loading.shuffle = true;
    loading.batch_size /= std::ssize(devices);
    DataLoader training(data, loading);

    std::deque<Sequential> models;
    std::deque<Sgd> optimizers;  // Adam would hide a gradient of the wrong size.
    std::vector<Replica> replicas;
    for (const Device device : devices) {
      // Only the first's seed may matter.
      Module& model =
          models.emplace_back(model_from_toml(layers, {6}, 3, ranks.rank() + replicas.size()));
      model.to(device);
      replicas.push_back(
          {model, optimizers.emplace_back(model.parameters(), SgdOptions{0.1, 0.5})});
    }
    Learner learner(replicas);
    FitOptions shared = options;
    shared.ranks = ranks;
    learner.fit(training, validation, shared);
    Result result{learner.progress()};
    for (const auto& [name, weight] : models.back().state())
      result.weights.append_range(weight.to_vector());
    return result;
  }
};

}  // namespace stoker::test
