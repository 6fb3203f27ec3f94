#include "check.h"

#include "difference.h"

#include <format>
#include <numeric>

namespace stoker::conformance {
namespace {

using reference::Array;
using reference::Arrays;

enum class Arrangement : std::uint8_t { Contiguous, Reversed, ChannelsLast, Gapped };

constexpr std::array<std::pair<Arrangement, const char*>, 4> arrangements{
    {{Arrangement::Contiguous, "contiguous"},
     {Arrangement::Reversed, "reversed"},
     {Arrangement::ChannelsLast, "channels last"},
     {Arrangement::Gapped, "with gaps"}}};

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
    for (const auto& input : test.inputs) {
      Array& values = inputs.emplace_back(draw(input, random));
      // Or rounding could take a value across a ReLU's kink, and change a whole gradient.
      if (test.precision != Precision::Float32) {
        values.values = tensor_of(values).to(DType::BFloat16).to_vector<double>();
      }
    }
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

/// The largest of the relative errors in the result and the gradients.
double error_of(const Case& test, const Expectation& expected, Arrangement arrangement,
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

  double largest = difference(result, tensor_of(expected.result));
  if (!is_floating(result.dtype())) return largest;
  for (const auto& [input, direction, value] : expected.slopes) {
    const auto gradient = inputs[input].grad().to_vector<double>();
    const double scale = std::max(1.0, std::sqrt(dot(gradient, gradient)));
    const double error = std::abs(dot(gradient, direction) - value) / scale;
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

}  // namespace

std::vector<std::string> check(const Case& test, const std::vector<Device>& devices) {
  const Expectation expected(test);
  const UsePrecision precision(test.precision);
  const double tolerance = test.precision == Precision::Float32 ? 3e-5 : 1e-2;
  std::vector<std::string> failures;
  for (const Device device : devices) {
    for (const auto& [arrangement, name] : arrangements) {
      for (const bool recorded : {false, true}) {
        if (recorded && !test.can_record) continue;
        const auto where = std::format("{}, {}{}, on {}: ", test.name, name,
                                       recorded ? ", recorded" : "", to_string(device));
        try {
          const double error = error_of(test, expected, arrangement, recorded, device);
          if (error > tolerance) failures.push_back(std::format("{}off by {:.2g}", where, error));
        } catch (const Error& error) {
          failures.push_back(where + error.what());
        }
      }
    }
  }
  return failures;
}

}  // namespace stoker::conformance
