#include "support/support.h"

namespace stoker::test {
namespace {

using Tensors = std::vector<Tensor>;
using Names = std::vector<std::string_view>;

Tensor on_device(const Floats& values) { return Tensor::from(values).to(device()); }

TEST_CASE("a step is recorded once for each shape, in a bounded cache") {
  int calls = 0;
  RecordedStep step(
      [&](const Tensors& x) {
        ++calls;
        return Tensors{sum(x[0])};
      },
      2);
  const Tensor values = arange(10, DType::Float32, device());
  for (int start = 0; start < 8; ++start) {
    CHECK(step({values.slice(0, start, start + 2)})[0].item<int>() == 2 * start + 1);
  }
  CHECK(calls == 1);
  CHECK(step({values.slice(0, 0, 4, 2)})[0].item() == 2);
  CHECK(step({values})[0].item() == 45);
  CHECK(calls == 3);
  CHECK(step.statistics().plans == 2);
}

TEST_CASE("results are new tensors, and captured ones change in place") {
  const Tensor total = on_device({0});
  RecordedStep step([&](const Tensors& x) {
    const Tensor scratch = zeros({1}, DType::Float32, device());
    scratch += x[0];
    total += scratch;
    return Tensors{total, x[0], scratch};
  });
  std::vector<Tensors> kept;
  kept.reserve(8);
  for (int i = 1; i <= 8; ++i) kept.push_back(step({on_device({static_cast<float>(i)})}));
  for (int i = 1; i <= 8; ++i) {
    CHECK(concatenate(kept[i - 1]).to_vector<std::int64_t>() == Integers{i * (i + 1) / 2, i, i});
  }
}

TEST_CASE("gradients accumulate across replays as they do eagerly") {
  const Tensor weight = on_device({1, 1}).set_requires_grad();
  RecordedStep step([&](const Tensors& x) {
    sum(weight * x[0]).backward();
    return Tensors{};
  });
  for (int round = 0; round < 3; ++round) {
    weight.set_grad({});
    for (const float value : {1.0F, 2.0F, 4.0F}) step({on_device({value, -value})});
    CHECK(weight.grad().to_vector() == Floats{7, -7});
  }
  CHECK(step.statistics().recordings == 2);
}

TEST_CASE("a leaf that the step makes itself does not make it record again") {
  const Tensor weight = on_device({3});
  RecordedStep step([&](const Tensors&) {
    const Tensor leaf = weight.detach().set_requires_grad();
    (leaf * leaf).backward();
    return Tensors{leaf.grad()};
  });
  for (int i = 0; i < 3; ++i) CHECK(step({})[0].item() == 6);
  CHECK(step.statistics().recordings == 1);
}

TEST_CASE("a step inside a step becomes part of it") {
  RecordedStep inner([](const Tensors& x) { return Tensors{x[0] * 2}; });
  RecordedStep outer([&](const Tensors& x) { return Tensors{inner(x)[0] + 1}; });
  CHECK(outer({on_device({3})})[0].item() == 7);
  CHECK(outer.statistics().instructions == Names{"Map"});
}

TEST_CASE("what a replay could not repeat is refused, and leaves no harm") {
  const Tensor input = on_device({1});
  Tensor state = on_device({1});
  Random random;
  const auto record = [&](const std::function<void(const Tensor&)>& body) {
    return RecordedStep([&](const Tensors& x) {
      body(x[0]);
      return Tensors{};
    })({input});
  };
  CHECK_ERROR(record([](const Tensor& x) { sum(x).item(); }), "inside a recorded step");
  CHECK_ERROR(record([&](const Tensor&) { normal({1}, random); }), "cannot draw random numbers");
  CHECK_ERROR(record([](const Tensor& x) { x += 1; }), "cannot write to its inputs");
  CHECK_ERROR(record([&](const Tensor&) { input += 1; }), "also captures and writes");
  CHECK_ERROR(record([&](const Tensor& x) { state = state + x; }), "kept a tensor that it made");
  CHECK_ERROR(state.item(), "has no value");
  CHECK((input + 1).item() == 2);
}

TEST_CASE("a convolution block fuses, and its temporaries share memory") {
  Random random(1);
  const auto weight = [&](const Shape& s) {
    return normal(s, random, device()).set_requires_grad();
  };
  const Tensor filters = weight({8, 3, 3, 2}).detach().permute({0, 3, 1, 2}).set_requires_grad();
  const BatchNormWeights norm{weight({8}), weight({8}), zeros({8}, DType::Float32, device()),
                              ones({8}, DType::Float32, device())};
  const Tensor matrix = weight({5, 8 * 4 * 4});
  const Tensor bias = weight({5});
  RecordedStep step([&](const Tensors& x) {
    const Tensor features = max_pool2d(relu(batch_norm(conv2d(x[0], filters), norm)), 2);
    sum(relu(linear(features.flatten(1), matrix, bias))).backward();
    return Tensors{};
  });
  step({normal({4, 10, 10, 2}, random, device()).permute({0, 3, 1, 2})});

  const auto statistics = step.statistics();
  // The maps are the two running statistics, and the two masks of the backward pass.
  CHECK(statistics.instructions == Names{"Convolution", "Moments", "Map", "Map", "MaxPool",
                                         "BatchNorm", "Copy", "MatMul", "Map", "Reduce", "MatMul",
                                         "MatMul", "Copy", "Map", "BatchNormSums", "BatchNormGrad",
                                         "ConvolutionFilterGrad"});
  if (device().is_cpu()) CHECK(statistics.planned_bytes < statistics.temporary_bytes * 0.8);
}

/// A random program that mixes views, broadcasts and writes in place, on [n, n] matrices.
Tensors random_program(Random random, const Tensors& inputs, const Tensors& state) {
  Tensors values{inputs[0], inputs[1], state[0], state[1]};
  const auto any = [&] { return values[random.below(std::ssize(values))]; };
  const auto writable = [&] { return values[2 + random.below(std::ssize(values) - 2)]; };
  const Shape shape = state[0].shape();
  for (auto left = 3 + random.below(40); left > 0; --left) {
    const Tensor a = any();
    const Tensor b = any();
    const Tensor target = writable();

    switch (random.below(14)) {
      case 0:
        values.push_back(tanh(a + b));
        break;
      case 1:
        values.push_back(a * b[random.below(shape[0])]);
        break;
      case 2:
        values.push_back(relu(a));
        break;
      case 3:
        values.push_back(target.transpose());
        break;
      case 4:
        values.push_back(a.clone());
        break;
      case 5:
        values.push_back(relu(matmul(a, b) + state[0][0]) / shape[0]);
        break;
      case 6:
        values.push_back(a - mean(b, {random.below(2)}, true));
        break;
      case 7:
        values.push_back(full(shape, random.uniform(), DType::Float32, device()));
        break;
      case 8:
        values.push_back(a * full({}, 0.5, DType::Float32, device()) - 0.25);
        break;
      case 9:
        values.push_back(concatenate({a.slice(0, 1), b.slice(0, 0, 1)}));
        break;
      case 10:
        target.copy_from(a);
        break;
      case 11:
        target *= sin(a);
        break;
      case 12:
        target.slice(1, 1) += cos(a.slice(1, 0, -1));
        break;
      default:
        target[random.below(shape[0])].fill(0.5);
    }
  }
  return {values.back(), any(), any()};
}

TEST_CASE("random programs give the same results and state when they are replayed") {
  std::size_t recorded = 0;
  std::size_t fused = 0;
  for (std::uint64_t seed = 0; seed < (device().is_cpu() ? 3000 : 200); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const std::int64_t side = seed % 10 == 0 ? 35 : 3;
    const auto draw = [&] { return uniform({side, side}, -1, 1, random, device()); };
    const Tensors eager_state{draw(), draw()};
    const Tensors replayed_state{eager_state[0].clone(), eager_state[1].clone()};
    const Random program = random.fork(0);
    RecordedStep step([&](const Tensors& x) { return random_program(program, x, replayed_state); });
    for (int turn = 0; turn < 4; ++turn) {
      const Tensors inputs{draw(), draw()};
      const Tensor expected = stack(random_program(program, inputs, eager_state));
      REQUIRE(difference(stack(step(inputs)), expected) < 1e-5);
      REQUIRE(difference(stack(replayed_state), stack(eager_state)) < 1e-5);
    }
    recorded += step.statistics().recorded_instructions;
    fused += step.statistics().instructions.size();
  }
  CHECK(fused < recorded / 2);
}

/// A random network whose norms, rectifiers and pools come in any order, with branches.
Tensor random_network(Random random, const Tensors& weights) {
  Tensor x = weights[0];
  Tensor loss = zeros({}, DType::Float32, device());
  const auto statistics = [] { return ones({9}, DType::Float32, device()); };
  for (int layer = 0; layer < 7; ++layer) {
    const auto choice = random.below(9);
    if (choice < 2) {
      x = batch_norm(x, {weights[1], weights[2], statistics(), statistics()},
                     {.training = random.below(4) > 0});
    } else if (choice < 4) {
      x = relu(x);
    } else if (choice < 6 && x.size(2) > 3) {
      x = choice == 4 ? max_pool2d(x, 2) : max_pool2d(x, 3, {.stride = 2, .padding = 1});
    } else if (choice == 6) {
      loss = loss + mean(sin(x));
    } else if (choice == 7) {
      x = x + conv2d(x, weights[3]);
    }
  }
  return loss + mean(sin(3 * x));
}

TEST_CASE("random networks give the same gradients when they are replayed") {
  for (std::uint64_t seed = 0; seed < (device().is_cpu() ? 600 : 100); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto draw = [&](const Shape& shape) { return uniform(shape, -1, 1, random, device()); };
    const Tensors weights{draw({3, 9, 11, 9}).permute({0, 3, 1, 2}), draw({9}), draw({9}),
                          draw({9, 9, 1, 1})};
    weights[1][4].fill(0);  // A channel that the norm makes constant, so that its pools tie.
    for (const auto& weight : weights) weight.set_requires_grad();
    const auto pass = [&](const Tensors&) {
      for (const auto& weight : weights) weight.set_grad(zeros_like(weight));
      const Tensor loss = random_network(random.fork(0), weights);
      loss.backward();
      return Tensors{loss, weights[0].grad(), weights[1].grad(), weights[2].grad(),
                     weights[3].grad()};
    };
    const Tensors expected = pass({});
    const Tensors actual = RecordedStep(pass)({});
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(i);
      REQUIRE(difference(actual[i], expected[i]) < 1e-4);
    }
  }
}

}  // namespace
}  // namespace stoker::test
