#pragma once

#include <stoker/device/device.h>
#include <stoker/device/error.h>
#include <stoker/device/layout.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <vector>

namespace stoker {

namespace detail {
struct TensorState;
}

/// A strided n-dimensional array on a device. Copies of a `Tensor` are the same tensor, and views
/// share its memory; `clone` makes a new one. Negative axes and indices count from the end.
class Tensor {
 public:
  /// No tensor: `defined()` is false, and nearly all else throws.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<detail::TensorState> state) : state_(std::move(state)) {}

  /// A copy of `values` in row-major order, on the CPU. The type is that of the elements.
  template <std::ranges::sized_range Values>
  static Tensor from(const Values& values, const Shape& shape) {
    using T = std::ranges::range_value_t<Values>;
    return from_writer(dtype_of<T>, shape, std::ranges::ssize(values),
                       [&](void* data) { std::ranges::copy(values, static_cast<T*>(data)); });
  }
  template <std::ranges::sized_range Values>
  static Tensor from(const Values& values) {
    return from(values, {std::ranges::ssize(values)});
  }
  template <class T>
  static Tensor from(std::initializer_list<T> values, const Shape& shape) {
    return from(std::span(values), shape);
  }
  template <class T>
  static Tensor from(std::initializer_list<T> values) {
    return from(std::span(values));
  }
  /// A view of memory that `device`'s back end allocated.
  static Tensor wrap(std::shared_ptr<Buffer> buffer, const Layout& layout, Device device = {});

  bool defined() const { return state_ != nullptr; }
  const Layout& layout() const;
  Device device() const;
  DType dtype() const { return layout().dtype; }
  const Shape& shape() const { return layout().shape; }
  const Shape& strides() const { return layout().strides; }
  int rank() const { return shape().rank(); }
  std::int64_t size(int axis) const;
  /// The number of elements.
  std::int64_t count() const { return layout().count(); }
  bool is_contiguous() const { return layout().is_contiguous(); }

  // Views.
  /// One size may be -1, for whatever is left. It copies if the strides allow no view.
  Tensor reshape(const Shape& shape) const;
  /// Merges the axes from `first_axis` on.
  Tensor flatten(int first_axis = 0) const;
  Tensor permute(const Shape& axes) const;
  Tensor transpose(int first = -2, int second = -1) const;
  /// As `[start:stop:step]` in Python, with a positive step.
  Tensor slice(int axis, std::int64_t start,
               std::int64_t stop = std::numeric_limits<std::int64_t>::max(),
               std::int64_t step = 1) const;
  /// The tensor at `index` along `axis`, without that axis.
  Tensor select(int axis, std::int64_t index) const;
  Tensor operator[](std::int64_t index) const { return select(0, index); }
  /// Broadcasts to `shape` without copying.
  Tensor expand(const Shape& shape) const;
  Tensor squeeze(int axis) const;
  Tensor unsqueeze(int axis) const;
  /// The same memory, cut off from gradients.
  Tensor detach() const;

  // Copies. All but `clone` give this very tensor where there is nothing to change.
  Tensor clone() const;
  Tensor contiguous() const;
  Tensor to(DType dtype) const;
  Tensor to(Device device) const;

  // Writing in place, which every view sees. Neither side may need gradients; see `NoGrad`.
  /// Broadcasts, converts and moves `source` as needed.
  const Tensor& copy_from(const Tensor& source) const;
  const Tensor& fill(double value) const;

  // The elements, for the host.
  /// The memory itself, which must be contiguous, on the CPU and of type `T`.
  template <class T>
  std::span<T> data() const {
    const auto memory = bytes(dtype_of<std::remove_const_t<T>>);
    return {reinterpret_cast<T*>(memory.data()), memory.size() / sizeof(T)};
  }
  std::span<std::byte> bytes() const { return bytes(dtype()); }
  /// A row-major copy from any device, converted to `T`.
  template <class T = float>
  std::vector<T> to_vector() const {
    const Tensor host = detach().to(Device()).to(dtype_of<T>).contiguous();
    return {host.data<T>().begin(), host.data<T>().end()};
  }
  /// The value of a tensor with one element.
  template <class T = float>
  T item() const {
    return only_element().to_vector<T>()[0];
  }

  // Gradients.
  bool requires_grad() const;
  /// Makes this float32 tensor one whose `grad` is filled by `backward`.
  const Tensor& set_requires_grad(bool required = true) const;
  /// The sum of the gradients since it was last cleared; undefined if there were none.
  Tensor grad() const;
  /// Replaces the gradient. An undefined tensor clears it.
  void set_grad(const Tensor& gradient) const;
  /// Adds the gradient of this one-element tensor to each `grad` that it depends on, and frees
  /// what was kept for that. A larger tensor needs the `gradient` that flows into it.
  void backward(const Tensor& gradient = {}) const;

  /// For the library's own operations. Throws if the tensor is undefined.
  const std::shared_ptr<detail::TensorState>& state() const;

 private:
  static Tensor from_writer(DType dtype, const Shape& shape, std::int64_t count,
                            const std::function<void(void*)>& write);
  std::span<std::byte> bytes(DType expected) const;
  Tensor only_element() const;

  std::shared_ptr<detail::TensorState> state_;
};

/// The values as NumPy would show them, shortened if there are many, then type, shape and device.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace stoker
