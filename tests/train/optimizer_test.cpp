#include <stoker/stoker.h>

#include "support/support.h"

namespace stoker::test {
namespace {

using Tensors = std::vector<Tensor>;

TEST_CASE("SGD follows its formula, at the rate of each step, also when replayed") {
  for (const bool recorded : {false, true}) {
    const Tensor weight = ones({}, DType::Float32, device()).set_requires_grad();
    const Tensor idle = ones({}, DType::Float32, device()).set_requires_grad();
    Sgd optimizer({weight, idle, weight}, {.momentum = 0.9F, .weight_decay = 0.1F});
    const auto take_step = [&](const Tensors&) {
      optimizer.zero_grad();
      sin(weight).backward();
      optimizer.step();
      return Tensors{};
    };
    RecordedStep replay(take_step);
    double expected = 1;
    double velocity = 0;
    for (int step = 1; step <= 20; ++step) {
      optimizer.set_learning_rate(0.1 / step);
      recorded ? replay({}) : take_step({});
      velocity = 0.9 * velocity + std::cos(expected) + 0.1 * expected;
      expected -= 0.1 / step * velocity;
    }
    CHECK(weight.item() == doctest::Approx(expected).epsilon(1e-5));
    CHECK(idle.item() == 1);
    if (recorded) CHECK(replay.statistics().instructions.size() == 1);
  }
}

TEST_CASE("AdamW updates any number of parameters") {
  Tensors weights;
  weights.reserve(70);
  for (int i = 0; i < 70; ++i)
    weights.push_back(zeros({i * 50L}, DType::Float32, device()).set_requires_grad());
  AdamW optimizer(weights, {.learning_rate = 0.5});
  sum(concatenate(weights)).backward();
  optimizer.step();
  CHECK(difference(concatenate(weights), full({70L * 69 / 2 * 50}, -0.5)) < 1e-6);
}

TEST_CASE("an optimizer refuses what it cannot use") {
  const Tensor weight = ones({2}).set_requires_grad();
  CHECK_ERROR(Sgd({}), "needs parameters");
  CHECK_ERROR(Sgd({weight * 2}), "set_requires_grad");
  CHECK_ERROR(Sgd({weight}, {.learning_rate = -1}), "the learning rate is -1");
  CHECK_ERROR(AdamW({weight}, {.beta2 = 1}), "the beta2 is 1");
  AdamW optimizer({weight});
  RecordedStep step([&](const Tensors&) {
    optimizer.set_learning_rate(1);
    return Tensors{};
  });
  CHECK_ERROR(step({}), "cannot set the learning rate inside a recorded step");
}

TEST_CASE("the rate warms up in a line and falls along a cosine") {
  const Schedule schedule = warmup_cosine(0.1);
  CHECK(schedule(0, 100) == doctest::Approx(0.1));
  CHECK(schedule(9, 100) == 1);
  CHECK(schedule(40, 100) == doctest::Approx(0.75));
  CHECK(schedule(99, 100) == doctest::Approx(0.000305).epsilon(1e-6));
  CHECK(schedule(0, 1) == 1);
  CHECK(warmup_cosine(1)(3, 4) == 1);
}

}  // namespace
}  // namespace stoker::test
