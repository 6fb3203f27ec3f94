#include <stoker/stoker.h>

#include "support/support.h"

namespace stoker::test {
namespace {

using Earlier = CheckpointOptions::Earlier;

Dataset noisy_rows(std::int64_t count) {
  Random random(count);
  const Tensor x = normal({count, 4}, random);
  return from_tensors({{"image", x}, {"label", argmax(x + normal({count, 4}, random))}});
}

/// Everything made anew, as by a new process.
struct Process {
  explicit Process(std::int64_t batch_size = 8, double dropout = 0.2)
      : model(make_model("mlp", {4}, 4, 1, {.dropout = dropout})),
        training(noisy_rows(53), {.batch_size = batch_size, .shuffle = true, .device = device()}) {
    model.to(device());
    optimizer = std::make_unique<Sgd>(model.parameters(), SgdOptions{0.1, 0.9F});
    learner = std::make_unique<Learner>(model, *optimizer);
  }

  History fit(const FitOptions& options) { return learner->fit(training, validation, options); }
  Floats weights() const { return model.state()["3.weight"].to_vector(); }

  Sequential model;
  DataLoader<> training;
  DataLoader<> validation{noisy_rows(20), {.batch_size = 10, .device = device()}};
  std::unique_ptr<Optimizer> optimizer;
  std::unique_ptr<Learner> learner;
};

TEST_CASE("a fit that is stopped anywhere and resumed is the same fit") {
  for (std::uint64_t seed = 0; seed < (is_simulated() ? 2 : 12); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    FitOptions options{.epochs = 4,
                       .accumulate = 1 + random.below(3),
                       .clip = 0.5 * static_cast<double>(random.below(2)),
                       .average = 0.9 * static_cast<double>(random.below(2)),
                       .patience = random.below(3)};
    if (random.below(2) == 0) options.steps = 11;
    Process whole;
    const History expected = whole.fit(options);

    const TemporaryFolder folder;
    options.checkpoints = {folder.path() / "saved", Earlier::Resume};
    options.should_stop = [&] { return random.below(4) == 0; };
    std::unique_ptr<Process> last;
    int processes = 0;
    for (; !last || last->learner->progress().was_stopped; ++processes)
      (last = std::make_unique<Process>())->fit(options);
    CHECK(processes > 1);
    CHECK(last->weights() == whole.weights());
    const History& history = last->learner->progress().history;
    REQUIRE(history.size() == expected.size());
    for (std::size_t i = 0; i < history.size(); ++i) {
      CHECK(history[i].train_loss == expected[i].train_loss);
      CHECK(history[i].samples == expected[i].samples);
      CHECK(history[i].curve.size() == expected[i].curve.size());
      CHECK(history[i].validation.value_or(Evaluation()).auroc ==
            expected[i].validation.value_or(Evaluation()).auroc);
    }
  }
}

TEST_CASE("accumulated batches are one large batch, also in a short last window") {
  Process large(24, 0);
  Process small(8, 0);
  std::int64_t steps = 0;
  large.fit({.epochs = 2, .clip = 0.3});
  small.fit(
      {.epochs = 2, .accumulate = 3, .clip = 0.3, .on_step = [&](auto done) { steps = done; }});
  CHECK(steps == 6);
  CHECK(difference(Tensor::from(small.weights()), Tensor::from(large.weights())) < 1e-5);
}

TEST_CASE("the model ends with the moving average of its weights") {
  Process process;
  Tensor mean = Tensor::from(process.weights());
  process.fit({.epochs = 3, .average = 0.6, .on_step = [&](auto step) {
                 const double decay =
                     std::min(0.6, static_cast<double>(step) / static_cast<double>(step + 9));
                 mean = mean * decay + Tensor::from(process.weights()) * (1 - decay);
               }});
  CHECK(difference(Tensor::from(process.weights()), mean) < 1e-6);
}

TEST_CASE("early stopping gives the best weights, and the last checkpoints and the best are kept") {
  const TemporaryFolder folder;
  const FitOptions options{.epochs = 200,
                           .schedule = {},
                           .patience = 3,
                           .checkpoints = {folder.path(), Earlier::Refuse, 3, 1, {}, "mine"}};
  Process process;
  const History history = process.fit(options);
  const auto best = process.learner->progress().best_epoch.value_or(-1);
  REQUIRE(std::ssize(history) == best + 4);
  for (const auto& epoch : history)
    CHECK(epoch.validation.value_or(Evaluation()).loss >=
          evaluate(process.model, process.validation).loss);
  CHECK(Checkpoint::list(folder.path()).size() == 3);
  const Checkpoint saved = Checkpoint::load(Checkpoint::best_in(folder.path()));
  CHECK(saved.weights["3.weight"].to_vector() == process.weights());
  CHECK(saved.description == "mine");
  CHECK_ERROR(Process().fit(options), "has checkpoints already");
  CHECK_ERROR(Process().fit({.monitor = "rmse"}), "no metric 'rmse'");
}

TEST_CASE("a step of your own sees every field") {
  Random random(1);
  const Tensor x = normal({64, 1}, random);
  const Tensor counts = (x > 0).to(DType::Float32);
  DataLoader loader(from_tensors({{"x", x}, {"y", abs(x) * 3}, {"counts", counts}}),
                    {.device = device()});
  Linear model(1, 1, random, false);
  model.to(device());
  Sgd optimizer(model.parameters(), {.learning_rate = 0.5});
  const Task task{.step = [](Module& net, const Record& batch) {
    return Outcome{mean(pow(net(batch["x"]) - batch["y"], 2) * batch["counts"])};
  }};
  Learner(model, optimizer, task).fit(loader, loader, {.epochs = 20});
  CHECK(model.weight.item() == doctest::Approx(3).epsilon(1e-3));
}

TEST_CASE("dropout draws evenly and anew, also in replays") {
  Random random(1);
  Dropout layer(0.25, random);
  layer.to(device());
  RecordedStep step([&](const std::vector<Tensor>& x) { return std::vector{layer(x[0])}; });
  const Tensor all = ones({40'000}, DType::Float32, device());
  const Tensor first = step({all})[0];
  const Tensor second = step({all})[0];
  CHECK(max(first).item() == doctest::Approx(4.0 / 3));
  for (const Tensor& independent :
       {first, first * second, first.slice(0, 1) * first.slice(0, 0, -1)})
    CHECK(mean(independent).item() == doctest::Approx(1).epsilon(0.01));
  layer.set_training(false);
  CHECK(step({all})[0].to_vector() == all.to_vector());
}

}  // namespace
}  // namespace stoker::test
