#pragma once

#include <stoker/tensor/tensor.h>

#include <type_traits>
#include <variant>

/// Element-wise operations. They broadcast as NumPy does, and take float32 unless they compare.
namespace stoker {

/// An argument that is a tensor or a plain number. Each operation needs at least one tensor.
class Value {
 public:
  Value(Tensor tensor) : value_(std::move(tensor)) {}  // NOLINT(google-explicit-constructor)
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number)  // NOLINT(google-explicit-constructor)
      : value_(static_cast<std::conditional_t<std::is_integral_v<Number>, std::int64_t, double>>(
            number)) {}

  /// Null for a number.
  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  /// Null for anything but an integer.
  const std::int64_t* integer() const { return std::get_if<std::int64_t>(&value_); }
  double number() const {
    return integer() != nullptr ? static_cast<double>(*integer()) : std::get<double>(value_);
  }

 private:
  std::variant<Tensor, std::int64_t, double> value_;
};

Tensor operator-(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
/// The exact form, with the error function.
Tensor gelu(const Tensor& x);

Tensor operator+(const Value& a, const Value& b);
Tensor operator-(const Value& a, const Value& b);
Tensor operator*(const Value& a, const Value& b);
Tensor operator/(const Value& a, const Value& b);
Tensor pow(const Value& base, const Value& exponent);
Tensor maximum(const Value& a, const Value& b);
Tensor minimum(const Value& a, const Value& b);
Tensor clamp(const Tensor& x, const Value& low, const Value& high);
/// a * b + c, rounded once. The operands may have any type, and the result is float32.
Tensor multiply_add(const Value& a, const Value& b, const Value& c);
/// `condition` is bool.
Tensor where(const Tensor& condition, const Value& if_true, const Value& if_false);

// These write in place, as `Tensor::copy_from` does.
const Tensor& operator+=(const Tensor& target, const Value& value);
const Tensor& operator-=(const Tensor& target, const Value& value);
const Tensor& operator*=(const Tensor& target, const Value& value);
const Tensor& operator/=(const Tensor& target, const Value& value);

// These take any types and give bool.
Tensor equal(const Value& a, const Value& b);
Tensor not_equal(const Value& a, const Value& b);
Tensor operator<(const Value& a, const Value& b);
Tensor operator<=(const Value& a, const Value& b);
Tensor operator>(const Value& a, const Value& b);
Tensor operator>=(const Value& a, const Value& b);

}  // namespace stoker
