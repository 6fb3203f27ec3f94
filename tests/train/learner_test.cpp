#include <stoker/stoker.h>

#include "support/spy_backend.h"
#include "support/support.h"

#include <thread>

namespace stoker::test {
namespace {

using Tensors = std::vector<Tensor>;

/// Three patterns under noise.
Dataset patterns(std::int64_t count, std::uint64_t seed, const Shape& shape = {2, 12, 12}) {
  Random fixed(0);
  Random random(seed);
  Integers labels(count);
  for (auto& label : labels) label = random.below(3);
  const Tensor images = take(normal(shape.batched(3), fixed), Tensor::from(labels)) +
                        2 * normal(shape.batched(count), random);
  return from_tensors({{"image", images}, {"label", Tensor::from(labels)}});
}

Floats weights_of(const Module& model) {
  Tensors parts;
  for (const auto& [name, tensor] : model.state()) parts.push_back(tensor.detach().flatten());
  return concatenate(parts).to_vector();
}

/// One block applied three times around a skip connection, and a head whose weight is used twice.
class SharedResidual : public Module {
 public:
  explicit SharedResidual(Random random)
      : stem_(add_module<Conv2d>("stem", 2, 16, random, Conv2dOptions{.padding = 1})),
        block_(add_module<Conv2d>("block", 16, 16, random,
                                  Conv2dOptions{.padding = 1, .bias = false})),
        norm_(add_module<BatchNorm>("norm", 16)),
        head_(add_module<Linear>("head", 16, 3, random)),
        tied_(add_parameter("tied", head_.weight)) {}

  Tensor forward(const Tensor& input) override {
    Tensor x = relu(stem_(input));
    for (int i = 0; i < 2; ++i) x = relu(x + norm_(block_(x)));
    const Tensor features = mean(max_pool2d(relu(norm_(block_(x))), 2), {2, 3});
    return head_(features + matmul(tanh(head_(features)), tied_));
  }

 private:
  Conv2d& stem_;
  Conv2d& block_;
  BatchNorm& norm_;
  Linear& head_;
  Tensor tied_;
};

TEST_CASE("eager and replayed training agree, with shared weights and changing batch shapes") {
  const Dataset data = patterns(16, 1);
  std::vector<Tensors> outcomes;
  for (const bool recorded : {false, true}) {
    SharedResidual model{Random(1)};
    model.to(device());
    CHECK(model.parameters().size() == 7);
    Sgd optimizer(model.parameters(), {.learning_rate = 0.02, .momentum = 0.9F});
    const auto take_step = [&](const Tensors& batch) {
      optimizer.zero_grad();
      const Tensor loss = cross_entropy(model(batch[0]), batch[1]);
      loss.backward();
      optimizer.step();
      return Tensors{loss.detach()};
    };
    RecordedStep replay(take_step);
    Tensors losses;
    for (const std::int64_t size : {16, 16, 5, 16, 1, 5, 16, 16, 1, 16}) {
      const RecordBatch batch = data.get_batch(arange(size).to_vector<std::int64_t>());
      const Tensors inputs{batch["image"].to(device()), batch["label"].to(device())};
      losses.push_back((recorded ? replay(inputs) : take_step(inputs))[0]);
    }
    if (recorded) CHECK(replay.statistics().recordings == 3);
    outcomes.push_back(
        {stack(losses), Tensor::from(weights_of(model)), model.parameters()[0].grad()});
  }
  CHECK(outcomes[0][0][-1].item() < outcomes[0][0][0].item());
  for (int i = 0; i < 3; ++i) CHECK(difference(outcomes[1][i], outcomes[0][i]) < 1e-4);
}

struct Session {
  Session(const char* name, const Dataset& data, std::uint64_t seed = 1, int workers = 2)
      : model(make_model(name, data.field("image").shape, 3, seed)),
        loader(data, {.batch_size = 100,
                      .shuffle = true,
                      .seed = seed,
                      .workers = workers,
                      .device = device()}) {
    model.to(device());
    optimizer = std::make_unique<AdamW>(model.parameters(), AdamWOptions{.learning_rate = 3e-3});
  }

  Sequential model;
  DataLoader<> loader;
  std::unique_ptr<Optimizer> optimizer;
};

TEST_CASE("the same seed gives the same weights on 1, 2 and 5 threads") {
  const Dataset data = is_simulated() ? patterns(30, 1, {3, 8, 8}) : patterns(330, 1, {3, 18, 18});
  for (const char* name : {"mlp", "cnn"}) {
    const auto trained = [&](int threads, std::uint64_t seed) {
      const Threads budget(threads);
      Session session(name, data, seed, threads);
      Learner(session.model, *session.optimizer).fit(session.loader, {.epochs = 2});
      return weights_of(session.model);
    };
    const auto weights = trained(1, 1);
    CHECK(trained(2, 1) == weights);
    CHECK(trained(5, 1) == weights);
    CHECK(trained(1, 2) != weights);
  }
}

TEST_CASE("training reports its progress without ever waiting for the device") {
  auto& spy = SpyBackend::on(device()).as<SpyBackend>();
  const Device there = SpyBackend::on(device());
  Random random(1);
  Linear model(4, 3, random);
  model.to(there);
  Sgd optimizer(model.parameters(), {.learning_rate = 0});
  const auto slowly = [](Record sample) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    return sample;
  };
  const Dataset alike =
      from_tensors({{"image", ones({600, 4})}, {"label", zeros({600}, DType::Int64)}});
  DataLoader loader(map(alike, slowly), {.batch_size = 1, .workers = 0, .device = there});
  std::vector<double> losses;
  spy.waits = 0;
  const auto note = [&](const EpochMetrics& so_far, double) {
    losses.push_back(so_far.train_loss);
  };
  const auto epoch = Learner(model, optimizer).fit(loader, {.on_progress = note}).at(0);
  CHECK(spy.waits == 0);
  CHECK(losses.size() >= 2);
  for (const double loss : losses) CHECK(loss == doctest::Approx(epoch.train_loss).epsilon(1e-4));
}

TEST_CASE("a learner learns, and reports each epoch") {
  for (const char* name : {"mlp", "cnn"}) {
    Session session(name, patterns(1050, 1));
    DataLoader validation(patterns(301, 2), {.batch_size = 64, .device = device()});
    int reports = 0;
    const auto history = Learner(session.model, *session.optimizer)
                             .fit(session.loader, validation,
                                  {.epochs = 5, .on_epoch = [&](const auto&) { ++reports; }});
    CHECK(reports == 5);
    CHECK(history.back().train_loss < history.front().train_loss / 2);
    CHECK(history.back().samples == 1050);
    CHECK(history.back().validation.value_or(Evaluation{}).accuracy > 0.9);
    CHECK(session.optimizer->learning_rate() == 3e-3);
    CHECK(session.model.is_training());
  }
}

TEST_CASE("metrics are weighted by samples, over many steps and a short last batch") {
  const Dataset data = patterns(601, 1, {4});
  Session session("mlp", data);
  const RecordBatch all = data.get_batch(arange(601).to_vector<std::int64_t>());
  const Tensor logits = session.model(all["image"].to(device()));
  const Tensor labels = all["label"].to(device());
  const double loss = cross_entropy(logits, labels).item();
  const double accuracy = mean(equal(argmax(logits), labels).to(DType::Float32)).item();

  session.optimizer->set_learning_rate(0);
  for (const std::int64_t batch_size : {2, 600}) {
    DataLoader loader(data, {.batch_size = batch_size, .device = device()});
    const auto epoch = Learner(session.model, *session.optimizer).fit(loader, loader).at(0);
    const Evaluation validation = epoch.validation.value_or(Evaluation{});
    CHECK(epoch.train_loss == doctest::Approx(loss));
    CHECK(validation.loss == doctest::Approx(loss));
    CHECK(validation.accuracy.value_or(0) == doctest::Approx(accuracy));
  }
}

TEST_CASE("steps may end inside an epoch, and the schedule spans them") {
  Session session("mlp", patterns(330, 1));
  Integers steps;
  const Schedule watched = [&](std::int64_t step, std::int64_t total) {
    steps.push_back(step * 100 + total);
    return 1.0;
  };
  const auto history = Learner(session.model, *session.optimizer)
                           .fit(session.loader, {.steps = 6, .schedule = watched});
  REQUIRE(history.size() == 2);
  CHECK(history[1].samples == 200);
  CHECK(steps == Integers{6, 106, 206, 306, 406, 506});
}

TEST_CASE("what is frozen before or during a fit stays frozen, until it is thawed") {
  Session session("cnn", patterns(200, 1));
  DataLoader validation(patterns(20, 2), {.device = device()});
  Module& norm = *session.model.modules()[2];
  const Tensor bias = session.model.state()["11.bias"];
  norm.set_training(false);
  std::vector<Floats> means;
  std::vector<Floats> biases;
  const auto on_epoch = [&](const EpochMetrics& metrics) {
    means.push_back(norm.state()["running_mean"].to_vector());
    biases.push_back(bias.to_vector());
    bias.set_requires_grad(metrics.epoch != 0);
    norm.set_training(metrics.epoch == 1);
  };
  Learner(session.model, *session.optimizer)
      .fit(session.loader, validation, {.epochs = 3, .on_epoch = on_epoch});
  CHECK(means[1] == Floats(32, 0));
  CHECK(means[2] != means[1]);
  CHECK(biases[1] == biases[0]);
  CHECK(biases[2] != biases[1]);
}

TEST_CASE("ids reach a model as integers") {
  struct Table : Module {
    Tensor rows = add_parameter("rows", zeros({5, 5}));
    Tensor forward(const Tensor& ids) override { return take(rows, ids); }
  } model;
  model.to(device());
  DataLoader loader(from_tensors({{"id", arange(5)}, {"label", arange(5)}}), {.device = device()});
  Sgd optimizer(model.parameters());
  Learner(model, optimizer, {.input = "id"}).fit(loader);
  CHECK(evaluate(model, loader, {.input = "id"}).accuracy == 1.0);
}

TEST_CASE("a task of your own: regression") {
  Random random(1);
  const Tensor x = normal({256, 2}, random);
  const Tensor y = matmul(x, Tensor::from({2.0F, -1.0F}, {2, 1})) + 0.5;
  DataLoader loader(from_tensors({{"x", x}, {"y", y}}), {.device = device()});
  Linear model(2, 1, random);
  model.to(device());
  Sgd optimizer(model.parameters(), {.learning_rate = 0.2});
  const Task task{"x", "y", [](const Tensor& a, const Tensor& b) { return mean(pow(a - b, 2)); }};
  Learner(model, optimizer, task).fit(loader, {.epochs = 10});
  CHECK(difference(model.weight[0], Tensor::from({2.0F, -1.0F})) < 1e-3);
  CHECK_FALSE(evaluate(model, loader, task).accuracy.has_value());

  optimizer.set_learning_rate(1e6);
  CHECK_ERROR(Learner(model, optimizer, task).fit(loader, {.epochs = 10}),
              "lower the learning rate");
}

TEST_CASE("fit follows epochs of any length, a restored loader and a stream") {
  const Dataset data = patterns(8, 1);
  auto model = make_model("mlp", {2, 12, 12}, 3);
  model.to(device());
  Sgd optimizer(model.parameters());
  Learner learner(model, optimizer);
  std::pair<std::int64_t, std::int64_t> last_call;
  const auto schedule = [&](std::int64_t step, std::int64_t steps) {
    return last_call = {step, steps}, 1.0;
  };
  DataLoader growing(
      data, {.batch_size = 4,
             .sampler = [](std::int64_t epoch, Random&) { return Integers(8 * (epoch + 1), 1); },
             .device = device()});
  learner.fit(growing, {.epochs = 4, .schedule = schedule});
  CHECK(last_call == std::pair<std::int64_t, std::int64_t>(19, 20));

  DataLoader restored(data, {.device = device()});
  restored.receive();
  restored.load_state(restored.state());
  CHECK(learner.fit(restored).at(0).samples == 8);

  const auto records = stream([&] {
    return [&, i = 0]() mutable { return i < 8 ? std::optional(data.get(i++)) : std::nullopt; };
  });
  DataLoader streamed(records, {.batch_size = 3, .device = device()});
  CHECK(learner.fit(streamed, {.epochs = 2, .schedule = {}}).at(1).samples == 8);
  CHECK(learner.fit(streamed, {.steps = 4}).at(1).samples == 3);
  CHECK_ERROR(learner.fit(streamed), "train by steps");
}

}  // namespace
}  // namespace stoker::test
