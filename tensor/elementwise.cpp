#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/broadcast.h>

#include <algorithm>

namespace stoker {

using namespace detail;
using primitive::CompareOp;
using primitive::MapOp;

namespace {

using Values = std::vector<Value>;

std::vector<Tensor> tensors_in(std::string_view name, const Values& values) {
  std::vector<Tensor> tensors;
  for (const auto& value : values) {
    if (value.tensor() != nullptr) tensors.push_back(*value.tensor());
  }
  if (tensors.empty()) fail("{}: at least one operand must be a tensor", name);
  return tensors;
}

/// One step, after a constant for each operand that is a number. Autograd does not see it.
Tensor compute(std::string_view name, MapOp op, const Values& values) {
  const auto inputs = tensors_in(name, values);
  primitive::Map map;
  const auto next_value = [&] {
    return static_cast<std::uint8_t>(inputs.size() + map.steps.size());
  };
  std::array<std::uint8_t, 3> numbers{};
  std::uint8_t next_input = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].tensor() != nullptr) {
      numbers[i] = next_input++;
    } else {
      numbers[i] = next_value();
      map.steps.push_back({.constant = static_cast<float>(values[i].number())});
    }
  }
  map.results = {next_value()};
  map.steps.push_back({op, numbers[0], numbers[1], numbers[2]});
  Tensor result = allocate_result(name, inputs, DType::Float32);
  evaluate_elementwise(name, map, inputs, result);
  return result;
}

/// The gradient for one operand before broadcasting is undone, from those of the result `y`.
using Partial = std::function<Tensor(const Tensor& g, const Tensor& y)>;

Tensor differentiable(std::string_view name, MapOp op, const Values& values,
                      const std::vector<Partial>& partials) {
  const Tensor y = compute(name, op, values);
  return with_gradient(y, tensors_in(name, values), [=](const Tensor& g) {
    std::vector<Tensor> gradients;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const Tensor* x = values[i].tensor()) {
        gradients.push_back(x->requires_grad() ? sum_to(partials[i](g, y), x->shape()) : Tensor());
      }
    }
    return gradients;
  });
}

Tensor arithmetic(std::string_view name, MapOp op, const Values& values,
                  const std::vector<Partial>& partials) {
  for (const auto& value : values) {
    if (value.tensor() != nullptr) require_dtype(name, *value.tensor());
  }
  return differentiable(name, op, values, partials);
}

Tensor unchanged(const Tensor& g, const Tensor& /*y*/) { return g; }
Tensor negated(const Tensor& g, const Tensor& /*y*/) { return -g; }

Partial times(const Value& factor) {
  return [=](const Tensor& g, const Tensor&) {
    return compute("multiply", MapOp::Multiply, {g, factor});
  };
}

/// The operand that was chosen gets the gradient, and a tie shares it.
Partial share_of(const Value& larger, const Value& smaller) {
  return [=](const Tensor& g, const Tensor&) {
    return where(larger > smaller, g, where(equal(larger, smaller), g / 2, 0));
  };
}

Tensor compare(std::string_view name, CompareOp op, const Value& a, const Value& b) {
  const Tensor model = tensors_in(name, {a, b}).front();
  // A number is rounded as a float tensor's own values were, but never to an integer.
  const DType dtype = is_floating(model.dtype()) ? model.dtype() : DType::Float64;
  const auto tensor = [&](const Value& value) {
    if (value.tensor() != nullptr) return *value.tensor();
    if (value.integer() == nullptr || model.dtype() != DType::Int64)
      return full({}, value.number(), dtype, model.device());
    return upload_values(Layout::contiguous(DType::Int64, {}), model.device(),
                         [&](void* data) { *static_cast<std::int64_t*>(data) = *value.integer(); });
  };
  const std::vector inputs{tensor(a), tensor(b)};
  Tensor result = allocate_result(name, inputs, DType::Bool);
  evaluate_elementwise(name, primitive::Compare{op}, inputs, result);
  return result;
}

}  // namespace

Tensor operator-(const Tensor& x) { return arithmetic("negate", MapOp::Negate, {x}, {negated}); }

Tensor abs(const Tensor& x) {
  return arithmetic("abs", MapOp::Abs, {x}, {[=](auto& g, auto&) { return g * sign(x); }});
}

Tensor sign(const Tensor& x) { return arithmetic("sign", MapOp::Sign, {x}, {times(0)}); }

Tensor sqrt(const Tensor& x) {
  return arithmetic("sqrt", MapOp::Sqrt, {x}, {[](auto& g, auto& y) { return g / (2 * y); }});
}

Tensor exp(const Tensor& x) {
  return arithmetic("exp", MapOp::Exp, {x}, {[](auto& g, auto& y) { return g * y; }});
}

Tensor log(const Tensor& x) {
  return arithmetic("log", MapOp::Log, {x}, {[=](auto& g, auto&) { return g / x; }});
}

Tensor tanh(const Tensor& x) {
  return arithmetic("tanh", MapOp::Tanh, {x}, {[](auto& g, auto& y) { return g * (1 - y * y); }});
}

Tensor sin(const Tensor& x) {
  return arithmetic("sin", MapOp::Sin, {x}, {[=](auto& g, auto&) { return g * cos(x); }});
}

Tensor cos(const Tensor& x) {
  return arithmetic("cos", MapOp::Cos, {x}, {[=](auto& g, auto&) { return -g * sin(x); }});
}

Tensor relu(const Tensor& x) {
  return arithmetic("relu", MapOp::Relu, {x},
                    {[](auto& g, auto& y) { return compute("relu", MapOp::IfPositive, {y, g}); }});
}

Tensor gelu(const Tensor& x) {
  return arithmetic("gelu", MapOp::Gelu, {x},
                    {[=](auto& g, auto&) { return g * compute("gelu", MapOp::GeluSlope, {x}); }});
}

Tensor sigmoid(const Tensor& x) {
  require_dtype("sigmoid", x);
  // Its own gradient, since that of the formula is NaN where exp overflows.
  const Tensor y = 1 / (1 + exp(-x.detach()));
  return with_gradient(y, {x}, [y](const Tensor& g) { return std::vector{g * y * (1 - y)}; });
}

Tensor operator+(const Value& a, const Value& b) {
  return arithmetic("add", MapOp::Add, {a, b}, {unchanged, unchanged});
}

Tensor operator-(const Value& a, const Value& b) {
  return arithmetic("subtract", MapOp::Subtract, {a, b}, {unchanged, negated});
}

Tensor operator*(const Value& a, const Value& b) {
  return arithmetic("multiply", MapOp::Multiply, {a, b}, {times(b), times(a)});
}

Tensor operator/(const Value& a, const Value& b) {
  return arithmetic(
      "divide", MapOp::Divide, {a, b},
      {[=](auto& g, auto&) { return g / b; }, [=](auto& g, auto& y) { return -g * y / b; }});
}

Tensor pow(const Value& base, const Value& exponent) {
  if (exponent.tensor() == nullptr) {  // The usual powers are far quicker without pow.
    if (exponent.number() == 2) return base * base;
    if (exponent.number() == 3) return base * base * base;
    if (exponent.number() == 4) return pow(base * base, 2);
    if (exponent.number() == 0.5) return sqrt(tensors_in("pow", {base}).front());
  }
  // Where the true derivative is 0, the formulas would give 0 * infinity.
  const auto by_base = [=](const Tensor& g, const Tensor& y) {
    const Tensor power = zeros_like(y) + exponent;
    return where(equal(power, 0), 0, g * power * pow(base, power - 1));
  };
  const auto by_exponent = [=](const Tensor& g, const Tensor& y) {
    const Tensor x = zeros_like(y) + base;
    return where(equal(x, 0), 0, g * y * log(x));
  };
  return arithmetic("pow", MapOp::Power, {base, exponent}, {by_base, by_exponent});
}

Tensor maximum(const Value& a, const Value& b) {
  return arithmetic("maximum", MapOp::Maximum, {a, b}, {share_of(a, b), share_of(b, a)});
}

Tensor minimum(const Value& a, const Value& b) {
  return arithmetic("minimum", MapOp::Minimum, {a, b}, {share_of(b, a), share_of(a, b)});
}

Tensor clamp(const Tensor& x, const Value& low, const Value& high) {
  const Tensor raised = where(x < low, low, x);
  return where(raised > high, high, raised);
}

Tensor multiply_add(const Value& a, const Value& b, const Value& c) {
  return differentiable("multiply_add", MapOp::MultiplyAdd, {a, b, c},
                        {times(b), times(a), unchanged});
}

Tensor where(const Tensor& condition, const Value& if_true, const Value& if_false) {
  require_dtype("where", condition, DType::Bool);
  for (const auto* value : {&if_true, &if_false}) {
    if (value->tensor() != nullptr) require_dtype("where", *value->tensor());
  }
  return differentiable("where", MapOp::Select, {condition, if_true, if_false},
                        {nullptr, [=](auto& g, auto&) { return where(condition, g, 0); },
                         [=](auto& g, auto&) { return where(condition, 0, g); }});
}

const Tensor& operator+=(const Tensor& target, const Value& value) {
  return target.copy_from(target + value);
}

const Tensor& operator-=(const Tensor& target, const Value& value) {
  return target.copy_from(target - value);
}

const Tensor& operator*=(const Tensor& target, const Value& value) {
  return target.copy_from(target * value);
}

const Tensor& operator/=(const Tensor& target, const Value& value) {
  return target.copy_from(target / value);
}

Tensor equal(const Value& a, const Value& b) { return compare("equal", CompareOp::Equal, a, b); }

Tensor not_equal(const Value& a, const Value& b) {
  return compare("not_equal", CompareOp::NotEqual, a, b);
}

Tensor operator<(const Value& a, const Value& b) { return compare("<", CompareOp::Less, a, b); }
Tensor operator>(const Value& a, const Value& b) { return compare(">", CompareOp::Less, b, a); }

Tensor operator<=(const Value& a, const Value& b) {
  return compare("<=", CompareOp::LessEqual, a, b);
}

Tensor operator>=(const Value& a, const Value& b) {
  return compare(">=", CompareOp::LessEqual, b, a);
}

}  // namespace stoker
