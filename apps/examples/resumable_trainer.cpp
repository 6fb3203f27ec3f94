// A trainer that can be stopped, or killed, at any moment, and ends with the very same weights.
//
//   resumable_trainer CHECKPOINT [STEPS]   goes on from CHECKPOINT if it is there, for at most
//   STEPS

#include <stoker/stoker.h>

#include <iostream>

namespace {

constexpr int epochs = 3;
constexpr int steps_between_saves = 10;

/// One file, which is replaced whole or not at all, so the weights and the state always agree.
void save(const std::string& path, const stoker::Module& model,
          const stoker::DataLoader<>& loader) {
  const std::string state = loader.state();
  stoker::Record checkpoint = model.state();
  checkpoint.add("loader",
                 stoker::Tensor::from(std::vector<std::uint8_t>(state.begin(), state.end())));
  save_safetensors(path, checkpoint);
}

void restore(const std::string& path, stoker::Module& model, stoker::DataLoader<>& loader) {
  const stoker::Record checkpoint = stoker::load_safetensors(path);
  stoker::Record weights;
  for (const auto& [name, tensor] : checkpoint) {
    if (name != "loader") weights.add(name, tensor);
  }
  model.load_state(weights);
  const auto state = checkpoint["loader"].data<std::uint8_t>();
  loader.load_state(std::string(state.begin(), state.end()));
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2) throw std::invalid_argument("arguments: CHECKPOINT [STEPS]");
  const std::string path = arguments[1];
  const auto most_steps = count > 2 ? std::stoll(arguments[2]) : INT64_MAX;

  const auto data = stoker::synthetic({.size = 1000});
  stoker::DataLoader loader(
      data, {.batch_size = 32,
             .shuffle = true,
             .transform = {stoker::PaddedCrop{32}, stoker::Flip{}, stoker::Normalize{}}});
  auto model = stoker::make_model("mlp", data.field("image").shape, 10);
  stoker::Sgd optimizer(model.parameters());  // With no momentum, it has no state of its own.
  if (std::filesystem::exists(path)) restore(path, model, loader);

  for (std::int64_t steps = 0; loader.next_epoch() < epochs;) {
    for (const auto& batch : loader) {
      optimizer.zero_grad();
      cross_entropy(model(batch["image"]), batch["label"]).backward();
      optimizer.step();
      ++steps;
      if (steps % steps_between_saves == 0 || steps == most_steps) save(path, model, loader);
      if (steps == most_steps) return 0;
    }
  }
  save(path, model, loader);
  std::cout << "finished " << epochs << " epochs\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
