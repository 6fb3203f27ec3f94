#include "support/spy_backend.h"
#include "support/support.h"
#include "table.h"

#include <cmath>
#include <numeric>
#include <set>

namespace stoker::test {
namespace {

using reference::Array;
using reference::Arrays;

constexpr double tolerance = 3e-5;

enum class Arrangement : std::uint8_t { Contiguous, Reversed, ChannelsLast, Gapped };

Array draw(const Input& input, Random& random) {
  return reference::generate({input.shape.begin(), input.shape.end()}, [&](const auto&) -> double {
    const double span = input.high - input.low;
    if (!is_floating(input.dtype)) return input.low + std::floor(random.uniform() * (span + 1));
    return static_cast<float>(input.low + random.uniform() * span);
  });
}

Tensor tensor_of(const Array& array) { return Tensor::from(array.values, Shape(array.shape)); }

/// The same values under other strides.
Tensor arrange(const Tensor& values, Arrangement arrangement, Device device) {
  Shape order;
  for (int axis = 0; axis < values.rank(); ++axis) order.push_back(axis);
  if (arrangement == Arrangement::Reversed) std::ranges::reverse(order);
  if (arrangement == Arrangement::ChannelsLast && values.rank() > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  Shape room = values.permute(order).shape();
  const bool gapped = arrangement == Arrangement::Gapped;
  for (auto& size : room) size = gapped ? 2 * size + 1 : size;
  // One element in, so that no kernel can count on alignment.
  const std::int64_t skipped = arrangement == Arrangement::Reversed ? 1 : 0;
  Tensor view =
      empty({room.count() + skipped}, values.dtype(), device).slice(0, skipped).reshape(room);
  Shape inverse = order;
  for (int axis = 0; axis < values.rank(); ++axis) {
    if (gapped) view = view.slice(axis, 1, room[axis], 2);
    inverse[static_cast<int>(order[axis])] = axis;
  }
  return view.permute(inverse).copy_from(values).detach();
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// A case's inputs and what the definition makes of them.
struct Expectation {
  /// The slope of dot(result, weights) as one input moves along `direction`.
  struct Slope {
    std::size_t input;
    std::vector<double> direction;
    double value;
  };

  Arrays inputs;
  Array result;
  Array weights;
  std::vector<Slope> slopes;

  explicit Expectation(const Case& test) {
    Random random(1);
    for (const auto& input : test.inputs) inputs.push_back(draw(input, random));
    result = test.definition(inputs);
    weights = draw({Shape(result.shape), -1, 1}, random);
    for (std::size_t i = 0; i < inputs.size() - test.constants; ++i) {
      if (test.inputs[i].dtype != DType::Float32) continue;
      const auto count = std::ssize(inputs[i].values);
      // A wrong element shows along any random direction; a few single ones make it precise.
      for (int trial = 0; trial < (count > 2000 ? 2 : 8); ++trial) {
        auto direction = draw({test.inputs[i].shape, -1, 1}, random).values;
        if (trial >= 2 && count > 0) {
          direction.assign(count, 0);
          direction[random.below(count)] = 1;
        }
        slopes.push_back({i, direction, slope_along(test, i, direction)});
      }
    }
  }

  double slope_along(const Case& test, std::size_t input,
                     const std::vector<double>& direction) const {
    constexpr double step = 1e-8;
    const auto moved = [&](double distance) {
      Arrays shifted = inputs;
      for (std::size_t i = 0; i < direction.size(); ++i) {
        shifted[input].values[i] += distance * direction[i];
      }
      return test.definition(shifted).values;
    };
    auto change = moved(step);
    std::ranges::transform(change, moved(-step), change.begin(), std::minus{});
    return dot(change, weights.values) / (2 * step);
  }
};

void check_case(const Case& test, const Expectation& expected, Arrangement arrangement,
                bool recorded, Device device) {
  Tensors inputs;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const Tensor values = tensor_of(expected.inputs[i]).to(test.inputs[i].dtype);
    inputs.push_back(arrange(values, arrangement, device));
  }
  for (const auto& slope : expected.slopes) inputs[slope.input].set_requires_grad();
  const Tensor weights =
      arrange(tensor_of(expected.weights).to(DType::Float32), arrangement, device);
  const auto pass = [&](const Tensors&) {
    for (const auto& input : inputs) input.set_grad({});
    const Tensor result = test.operation(inputs);
    if (result.requires_grad()) result.backward(weights);
    return std::vector{result};
  };
  RecordedStep step(pass);
  // A device may replay differently once it has seen a step before.
  for (int warm_up = 0; recorded && warm_up < 3; ++warm_up) step({});
  const Tensor result = (recorded ? step({}) : pass({}))[0];

  CHECK(difference(result, tensor_of(expected.result)) < tolerance);
  if (!is_floating(result.dtype())) return;
  for (const auto& [input, direction, value] : expected.slopes) {
    CAPTURE(input);
    const auto gradient = inputs[input].grad().to_vector<double>();
    const double scale = std::max(1.0, std::sqrt(dot(gradient, gradient)));
    CHECK(std::abs(dot(gradient, direction) - value) < tolerance * scale);
  }
}

/// A name for each primitive, and for each of its formulas and options.
std::vector<std::string> features_of(const Instruction& instruction) {
  const std::string name(name_of(instruction.primitive));
  std::vector features{name};
  const auto add = [&](auto choice) { features.push_back(name + ' ' + std::to_string(choice)); };
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.steps; }) {
          for (const auto& step : op.steps) add(static_cast<int>(step.op));
        }
        if constexpr (requires { op.op; }) add(static_cast<int>(op.op));
        if constexpr (requires { op.relu; }) add(op.relu);
        if constexpr (requires { op.pool; }) add(op.pool.has_value());
      },
      instruction.primitive);
  features.push_back(name + " with inputs: " + std::to_string(instruction.inputs.size()));
  return features;
}

std::set<std::string> required_features() {
  std::set<std::string> features{"MatMul with inputs: 3", "MaxPool with inputs: 2"};
  [&]<class... Op>(std::type_identity<std::variant<Op...>>) {
    (features.emplace(Op::name), ...);
  }(std::type_identity<Primitive>{});
  for (const auto& [name, choices] : {std::pair{"Map", primitive::map_op_count},
                                      {"Compare", 4},
                                      {"Reduce", 3},
                                      {"MatMul", 2},
                                      {"BatchNorm", 2},
                                      {"BatchNormGrad", 2}}) {
    for (int i = 0; i < choices; ++i) features.insert(name + (' ' + std::to_string(i)));
  }
  return features;
}

TEST_CASE("every primitive and gradient matches its float64 definition") {
  const Device spy = SpyBackend::on(device());
  auto untested = required_features();
  spy.as<SpyBackend>().watch = [&](const Instruction& instruction) {
    for (const auto& feature : features_of(instruction)) untested.erase(feature);
  };
  for (const auto& test : conformance_table()) {
    const Expectation expected(test);
    for (const auto arrangement : {Arrangement::Contiguous, Arrangement::Reversed,
                                   Arrangement::ChannelsLast, Arrangement::Gapped}) {
      INFO(test.name, ", arrangement ", static_cast<int>(arrangement));
      check_case(test, expected, arrangement, false, spy);
      if (!test.can_record) continue;
      INFO("recorded");
      check_case(test, expected, arrangement, true, spy);
      // The spy replays by running the list; the device itself may have a way of its own.
      if (!device().is_cpu()) check_case(test, expected, arrangement, true, device());
    }
  }
  spy.as<SpyBackend>().watch = nullptr;
  for (const auto& feature : untested) FAIL_CHECK("the table has no case for ", feature);
}

}  // namespace
}  // namespace stoker::test
