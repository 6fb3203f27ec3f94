// A trainer of your own: your dataset, batch type, model and loop, on Stoker's loader and tensors.
// It learns to tell three interleaved spirals apart, and fails if it does not.

#include <stoker/stoker.h>

#include <cmath>
#include <iostream>
#include <numbers>

namespace {

using stoker::Tensor;

struct Point {
  float x;
  float y;
  std::int64_t arm;
};

/// A dataset is `size` and a const `get`. Worker threads call it at the same time.
struct Spirals {
  std::int64_t count;
  std::uint64_t seed;

  std::int64_t size() const { return count; }

  Point get(std::int64_t index) const {
    auto random = stoker::Random(seed).fork(index);
    const auto arm = index % 3;
    const double radius = 0.1 + random.uniform();
    const double angle =
        2 * std::numbers::pi * (radius + static_cast<double>(arm) / 3) + 0.15 * random.normal();
    return {static_cast<float>(radius * std::cos(angle)),
            static_cast<float>(radius * std::sin(angle)), arm};
  }
};

struct Points {
  Tensor positions;
  Tensor arms;
};

/// A batcher turns items into a batch of any type, also on the workers.
Points make_batch(const std::vector<Point>& points) {
  std::vector<float> positions;
  std::vector<std::int64_t> arms;
  for (const auto& [x, y, arm] : points) {
    positions.insert(positions.end(), {x, y});
    arms.push_back(arm);
  }
  return {Tensor::from(positions).reshape({-1, 2}), Tensor::from(arms)};
}

class ResidualNet : public stoker::Module {
 public:
  explicit ResidualNet(stoker::Random random)
      : input_(add_module<stoker::Linear>("input", 2, 64, random)),
        hidden_(add_module<stoker::Linear>("hidden", 64, 64, random)),
        output_(add_module<stoker::Linear>("output", 64, 3, random)) {}

  Tensor forward(const Tensor& positions) override {
    const Tensor features = relu(input_(positions));
    return output_(features + relu(hidden_(features)));
  }

 private:
  stoker::Linear& input_;
  stoker::Linear& hidden_;
  stoker::Linear& output_;
};

float accuracy_of(ResidualNet& model, const Spirals& spirals) {
  const stoker::NoGrad no_grad;
  float correct = 0;
  for (const Points& batch : stoker::DataLoader(spirals, make_batch, {.batch_size = 256})) {
    const Tensor hits = equal(argmax(model(batch.positions)), batch.arms);
    correct += sum(hits.to(stoker::DType::Float32)).item();
  }
  return correct / static_cast<float>(spirals.size());
}

}  // namespace

int main() try {
  stoker::DataLoader loader(Spirals{6000, 1}, make_batch, {.batch_size = 64, .shuffle = true});
  ResidualNet model{stoker::Random(0)};
  stoker::AdamW optimizer(model.parameters(), {.learning_rate = 0.01});

  // Optional: recorded once for each batch shape, and replayed from then on.
  stoker::RecordedStep step([&](const std::vector<Tensor>& batch) {
    optimizer.zero_grad();
    const Tensor loss = cross_entropy(model(batch[0]), batch[1]);
    loss.backward();
    optimizer.step();
    return std::vector{loss};
  });

  for (int epoch = 1; epoch <= 5; ++epoch) {
    float loss = 0;
    for (const Points& batch : loader) loss = step({batch.positions, batch.arms})[0].item();
    std::cout << "epoch " << epoch << ": " << loader.progress().items_done << " points, last loss "
              << loss << '\n';
  }
  const float accuracy = accuracy_of(model, Spirals{1000, 2});
  std::cout << "accuracy on new points: " << accuracy << '\n';
  return accuracy > 0.95F ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
