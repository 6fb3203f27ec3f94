#pragma once

#include <cstdint>
#include <functional>
#include <vector>

/// Plain float64 definitions of the operations, which share no code with the library.
namespace reference {

using Index = std::vector<std::int64_t>;

struct Array {
  Index shape;
  std::vector<double> values;

  /// As in broadcasting, the index may have extra leading axes, and axes of size 1 ignore it.
  double operator()(const Index& index) const;
};

using Arrays = std::vector<Array>;

Array generate(const Index& shape, const std::function<double(const Index&)>& element);
/// Broadcasts up to three arrays.
Array map(const Arrays& arrays, const std::function<double(double, double, double)>& formula);
/// `fold` gets the values along `axes`, which stay in the result with size 1.
Array reduce(const Array& x, const Index& axes,
             const std::function<double(const std::vector<double>&)>& fold);

double sum(const std::vector<double>& values);
double mean(const std::vector<double>& values);
double variance(const std::vector<double>& values);
double max(const std::vector<double>& values);
double min(const std::vector<double>& values);
double argmax(const std::vector<double>& values);

Array relu(const Array& x);
Array add(const Array& a, const Array& b);
/// Both have at least two axes.
Array matmul(const Array& a, const Array& b);
Array log_softmax(const Array& x, std::int64_t axis);
Array cross_entropy(const Array& logits, const Array& labels);
/// The input, gamma, and perhaps beta.
Array layer_norm(const Arrays& x);
Array self_attention(const Array& qkv, std::int64_t heads, bool causal);

/// Each is {vertical, horizontal}.
struct Sliding {
  Index size;
  Index stride;
  Index padding;
};

Array conv2d(const Array& x, const Array& filters, const Sliding& sliding);
Array max_pool2d(const Array& x, const Sliding& sliding);
/// With the batch's own statistics, unless a mean and a variance are given.
Array batch_norm(const Array& x, const Array& gamma, const Array& beta, const Arrays& given = {});

}  // namespace reference
