#include "reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reference {
namespace {

Index broadcast(Index a, Index b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] == 1 ? b[i] : a[i];
  return a;
}

Index slid_shape(const Array& x, std::int64_t channels, const Sliding& s) {
  return {x.shape[0], channels, (x.shape[2] + 2 * s.padding[0] - s.size[0]) / s.stride[0] + 1,
          (x.shape[3] + 2 * s.padding[1] - s.size[1]) / s.stride[1] + 1};
}

/// Calls `visit(row in the window, column in the window, value)` for the pixels inside the image.
template <class Visit>
void visit_window(const Array& x, const Index& at, std::int64_t channel, const Sliding& s,
                  const Visit& visit) {
  for (std::int64_t i = 0; i < s.size[0]; ++i) {
    for (std::int64_t j = 0; j < s.size[1]; ++j) {
      const auto row = at[2] * s.stride[0] + i - s.padding[0];
      const auto column = at[3] * s.stride[1] + j - s.padding[1];
      if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) continue;
      visit(i, j,
            x.values[((at[0] * x.shape[1] + channel) * x.shape[2] + row) * x.shape[3] + column]);
    }
  }
}

}  // namespace

double Array::operator()(const Index& index) const {
  std::int64_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position =
        position * shape[axis] + (shape[axis] == 1 ? 0 : index[index.size() - shape.size() + axis]);
  }
  return values[position];
}

Array generate(const Index& shape, const std::function<double(const Index&)>& element) {
  Array result{shape};
  Index index(shape.size());
  for (auto left = std::reduce(shape.begin(), shape.end(), 1L, std::multiplies{}); left > 0;
       --left) {
    result.values.push_back(element(index));
    for (auto axis = std::ssize(shape) - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
  return result;
}

Array map(const Arrays& arrays, const std::function<double(double, double, double)>& formula) {
  Index shape;
  for (const auto& array : arrays) shape = broadcast(shape, array.shape);
  return generate(shape, [&](const Index& i) {
    return formula(arrays[0](i), arrays.size() > 1 ? arrays[1](i) : 0,
                   arrays.size() > 2 ? arrays[2](i) : 0);
  });
}

Array reduce(const Array& x, const Index& axes,
             const std::function<double(const std::vector<double>&)>& fold) {
  Index kept = x.shape;
  Index folded(x.shape.size(), 1);
  for (const auto axis : axes) std::swap(kept[axis], folded[axis]);
  Index whole(kept.size());
  return generate(kept, [&](const Index& outer) {
    return fold(generate(folded, [&](const Index& inner) {
                  std::ranges::transform(outer, inner, whole.begin(), std::plus{});
                  return x(whole);
                }).values);
  });
}

double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double mean(const std::vector<double>& values) {
  return sum(values) / static_cast<double>(values.size());
}

double variance(const std::vector<double>& values) {
  const double middle = mean(values);
  std::vector<double> squares = values;
  for (double& value : squares) value = (value - middle) * (value - middle);
  return mean(squares);
}

double max(const std::vector<double>& values) { return std::ranges::max(values); }
double min(const std::vector<double>& values) { return std::ranges::min(values); }

double argmax(const std::vector<double>& values) {
  return static_cast<double>(std::ranges::max_element(values) - values.begin());
}

Array relu(const Array& x) {
  return map({x}, [](double a, double, double) { return std::max(a, 0.0); });
}

Array add(const Array& a, const Array& b) {
  return map({a, b}, [](double x, double y, double) { return x + y; });
}

Array matmul(const Array& a, const Array& b) {
  Index shape =
      broadcast({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.shape.end()[-2], b.shape.back()});
  return generate(shape, [&](const Index& at) {
    Index left = at;
    Index right = at;
    double total = 0;
    for (std::int64_t k = 0; k < a.shape.back(); ++k) {
      left.back() = right.end()[-2] = k;
      total += a(left) * b(right);
    }
    return total;
  });
}

Array log_softmax(const Array& x, std::int64_t axis) {
  const Array powers = map({x}, [](double a, double, double) { return std::exp(a); });
  return map({x, reduce(powers, {axis}, sum)},
             [](double a, double total, double) { return a - std::log(total); });
}

Array cross_entropy(const Array& logits, const Array& labels) {
  const Array logs = log_softmax(logits, 1);
  const Array losses = generate(labels.shape, [&](const Index& i) {
    return -logs({i[0], static_cast<std::int64_t>(labels(i))});
  });
  return {{}, {mean(losses.values)}};
}

Array layer_norm(const Arrays& x) {
  const Index last{std::ssize(x[0].shape) - 1};
  const Array standard = map({x[0], reduce(x[0], last, mean), reduce(x[0], last, variance)},
                             [](double value, double centre, double spread) {
                               return (value - centre) / std::sqrt(spread + 1e-5);
                             });
  const Array scaled = map({standard, x[1]}, [](double a, double b, double) { return a * b; });
  return x.size() > 2 ? add(scaled, x[2]) : scaled;
}

Array self_attention(const Array& qkv, std::int64_t heads, bool causal) {
  const auto length = qkv.shape[1];
  const auto width = qkv.shape[2] / 3;
  const auto depth = width / heads;
  const auto at = [&](auto sample, auto place, auto column) {
    return qkv.values[(sample * length + place) * 3 * width + column];
  };
  const Array scores = generate({qkv.shape[0], heads, length, length}, [&](const Index& i) {
    double total = 0;
    for (auto d = i[1] * depth; d < (i[1] + 1) * depth; ++d)
      total += at(i[0], i[2], d) * at(i[0], i[3], width + d);
    return causal && i[3] > i[2] ? -1e9 : total / std::sqrt(depth);
  });
  const Array shares =
      map({log_softmax(scores, 3)}, [](double a, double, double) { return std::exp(a); });
  return generate({qkv.shape[0], length, width}, [&](const Index& i) {
    const auto row = ((i[0] * heads + i[2] / depth) * length + i[1]) * length;
    double total = 0;
    for (std::int64_t key = 0; key < length; ++key)
      total += shares.values[row + key] * at(i[0], key, 2 * width + i[2]);
    return total;
  });
}

Array conv2d(const Array& x, const Array& filters, const Sliding& sliding) {
  return generate(slid_shape(x, filters.shape[0], sliding), [&](const Index& at) {
    double total = 0;
    for (std::int64_t c = 0; c < x.shape[1]; ++c) {
      const auto first = (at[1] * x.shape[1] + c) * sliding.size[0] * sliding.size[1];
      visit_window(x, at, c, sliding, [&](auto i, auto j, double value) {
        total += value * filters.values[first + i * sliding.size[1] + j];
      });
    }
    return total;
  });
}

Array max_pool2d(const Array& x, const Sliding& sliding) {
  return generate(slid_shape(x, x.shape[1], sliding), [&](const Index& at) {
    double largest = -HUGE_VAL;
    visit_window(x, at, at[1], sliding,
                 [&](auto, auto, double v) { largest = std::max(largest, v); });
    return largest;
  });
}

Array batch_norm(const Array& x, const Array& gamma, const Array& beta, const Arrays& given) {
  const Index axes = x.shape.size() == 2 ? Index{0} : Index{0, 2, 3};
  const Array middle = given.empty() ? reduce(x, axes, mean) : given[0];
  const Array spread = given.empty() ? reduce(x, axes, variance) : given[1];
  return generate(x.shape, [&](const Index& at) {
    const auto c = at[1];
    return (x(at) - middle.values[c]) / std::sqrt(spread.values[c] + 1e-5) * gamma.values[c] +
           beta.values[c];
  });
}

}  // namespace reference
