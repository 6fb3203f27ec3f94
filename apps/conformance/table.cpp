#include "table.h"

#include <stoker/tensor/internal/rows.h>

#include <algorithm>
#include <cmath>

namespace stoker::conformance {
namespace {

namespace ref = reference;

using ref::Arrays;
using ref::Index;
using Table = std::vector<Case>;
using Operation = std::function<Tensor(const Tensors&)>;

Index index_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

// Each names its operands a, b and c, which are tensors in `ours` and numbers in `theirs`.
#define ELEMENTWISE(ours, theirs, ...)                                                             \
  table.push_back({#ours,                                                                          \
                   {__VA_ARGS__},                                                                  \
                   [](const Tensors& x) {                                                          \
                     [[maybe_unused]] const Tensor &a = x[0], &b = x[1 % x.size()], &c = x.back(); \
                     return ours;                                                                  \
                   },                                                                              \
                   [](const Arrays& x) {                                                           \
                     return ref::map(x, []([[maybe_unused]] double a, [[maybe_unused]] double b,   \
                                           [[maybe_unused]] double c) { return theirs; });         \
                   }})

void add_elementwise(Table& table) {
  const Input any{{3, 7, 5}};
  const Input row{{5}};
  const Input column{{7, 1}};
  const Input positive{{3, 7, 5}, 0.1, 3};
  ELEMENTWISE(-a, -a, any);
  ELEMENTWISE(abs(a), std::abs(a), any);
  ELEMENTWISE(sign(a), a > 0 ? 1 : -1, any);
  ELEMENTWISE(sqrt(a), std::sqrt(a), positive);
  ELEMENTWISE(relu(a), std::max(a, 0.0), any);
  ELEMENTWISE(exp(a), std::exp(a), any);
  ELEMENTWISE(log(a), std::log(a), positive);
  ELEMENTWISE(tanh(a), std::tanh(a), any);
  ELEMENTWISE(sin(a), std::sin(a), any);
  ELEMENTWISE(cos(a), std::cos(a), any);
  ELEMENTWISE(gelu(a), a * std::erfc(-a / std::sqrt(2.0)) / 2, {{301}, -9, 9});
  ELEMENTWISE(sigmoid(a), 1 / (1 + std::exp(-a)), {{301}, -120, 120});
  ELEMENTWISE(a + b, a + b, any, row);
  ELEMENTWISE(a - b, a - b, column, row);
  ELEMENTWISE(a * b, a * b, any, {{}});
  ELEMENTWISE(a / b, a / b, column, positive);
  ELEMENTWISE(2 / a - 1, 2 / a - 1, positive);
  ELEMENTWISE(pow(a, b), std::pow(a, b), positive, row);
  ELEMENTWISE(pow(a, 3) + pow(a, 2) + pow(2, a), a * a * a + a * a + std::pow(2, a), any);
  ELEMENTWISE(pow(a, 4) + pow(a, 0.5) + pow(a, -1.5),
              a * a * a * a + std::sqrt(a) + std::pow(a, -1.5), positive);
  ELEMENTWISE(maximum(a, b), std::max(a, b), any, column);
  ELEMENTWISE(minimum(a, b), std::min(a, b), any, row);
  ELEMENTWISE(clamp(a, -1, 0.5), std::clamp(a, -1.0, 0.5), any);
  ELEMENTWISE(multiply_add(a, b, c), a * b + c, any, column, row);
  ELEMENTWISE(multiply_add(a, b, c), a * b + c, {{3, 7, 5}, 0, 255, DType::UInt8}, column, row);
  ELEMENTWISE(where(a, b, c), a != 0 ? b : c, {{7, 5}, 0, 1, DType::Bool}, any, row);
  ELEMENTWISE(tanh(a * b + c) * a, std::tanh(a * b + c) * a, {{211, 331}}, {{331}}, {{211, 1}});
  ELEMENTWISE(a + b, a + b, {{0, 5}}, row);
  ELEMENTWISE(relu(a * b) - 1, std::max(a * b, 0.0) - 1, {{6, 10}}, {{6, 10}});

  const Input small{{9, 11}, -2, 2, DType::Int64};
  const Input bytes{{11}, 0, 2, DType::UInt8};
  ELEMENTWISE(equal(a, b), a == b, small, bytes);
  ELEMENTWISE(not_equal(a, b), a != b, small, bytes);
  ELEMENTWISE(a <= b, a <= b, small, bytes);
  ELEMENTWISE(a >= 1, a >= 1, small);
  ELEMENTWISE(a < 0.5, a < 0.5, small);
  ELEMENTWISE(a > b, a > b, any, row);
}

void add_conversions(Table& table) {
  for (int from = 0; from < dtype_count; ++from) {
    for (int to = 0; to < dtype_count; ++to) {
      const auto source = static_cast<DType>(from);
      const auto target = static_cast<DType>(to);
      // Whole numbers that every type holds; rounding and saturation have tests of their own.
      const double high = source == DType::Bool || target == DType::Bool ? 1 : 127;
      table.push_back({to_string(source) + " to " + to_string(target),
                       {{{3, 67, 3}, 0, high, DType::Int32}},
                       [=](const Tensors& x) { return x[0].to(source).to(target).contiguous(); },
                       [](const Arrays& x) { return x[0]; }});
    }
  }
}

void add_reductions(Table& table) {
  struct Fold {
    const char* name;
    Tensor (*ours)(const Tensor&, const Shape&, bool);
    double (*theirs)(const std::vector<double>&);
  };
  const std::vector<std::pair<Shape, Shape>> shapes{
      {{3, 7, 5}, {0}},    {{3, 7, 5}, {1}},    {{3, 7, 5}, {2}},
      {{3, 7, 5}, {0, 2}}, {{1, 1, 3}, {0, 1}}, {{70'001}, {0}},
      {{701, 263}, {0}},   {{263, 701}, {1}},   {{5, 3, 7}, {0, 1, 2}}};
  for (const auto& [shape, axes] : shapes) {
    const auto where = ' ' + to_string(shape) + " over " + to_string(axes);
    for (const Fold& fold : {Fold{"sum", sum, ref::sum}, Fold{"mean", mean, ref::mean},
                             Fold{"variance", variance, ref::variance}, Fold{"max", max, ref::max},
                             Fold{"min", min, ref::min}}) {
      table.push_back(
          {fold.name + where,
           {{shape}},
           [fold, over = axes](const Tensors& x) { return fold.ours(x[0], over, true); },
           [fold, over = index_of(axes)](const Arrays& x) {
             return ref::reduce(x[0], over, fold.theirs);
           }});
    }
    const auto axis = static_cast<int>(axes[0]);
    // Few values, so that there are ties.
    table.push_back(
        {"argmax" + where,
         {{shape, 0, 50, DType::Int32}},
         [=](const Tensors& x) { return argmax(x[0].to(DType::Float32), axis).unsqueeze(axis); },
         [=](const Arrays& x) { return ref::reduce(x[0], {axis}, ref::argmax); }});
  }
  table.push_back({"sum of nothing",
                   {{{3, 0}}},
                   [](const Tensors& x) { return sum(x[0], {1}, true); },
                   [](const Arrays& x) { return ref::reduce(x[0], {1}, ref::sum); }});
  table.push_back({"log_softmax",
                   {{{3, 7, 5}}},
                   [](const Tensors& x) { return log_softmax(x[0], 1); },
                   [](const Arrays& x) { return ref::log_softmax(x[0], 1); }});
  table.push_back({"softmax",
                   {{{3, 7, 5}}},
                   [](const Tensors& x) { return log(softmax(x[0])); },
                   [](const Arrays& x) { return ref::log_softmax(x[0], 2); }});
  for (const Shape& shape : {Shape{1, 1}, Shape{13, 7}, Shape{301, 67}}) {
    table.push_back(
        {"cross_entropy " + to_string(shape),
         {{shape, -20, 20}, {{shape[0]}, 0, static_cast<double>(shape[1] - 1), DType::Int64}},
         [](const Tensors& x) { return cross_entropy(x[0], x[1]); },
         [](const Arrays& x) { return ref::cross_entropy(x[0], x[1]); }});
  }
}

void add_indexing(Table& table) {
  const auto add = [&](const char* name, std::vector<Input> inputs, Operation operation,
                       const Index& shape, double (*element)(const Arrays&, const Index&)) {
    table.push_back({name, std::move(inputs), std::move(operation), [=](const Arrays& x) {
                       return ref::generate(shape, [&](const Index& i) { return element(x, i); });
                     }});
  };
  const Input any{{3, 7, 5}};
  add(
      "permute and reshape", {any},
      [](auto& x) { return x[0].permute({2, 0, 1}).reshape({5, 21}); }, {5, 21},
      [](auto& x, auto& i) { return x[0]({i[1] / 7, i[1] % 7, i[0]}); });
  add(
      "slice and select", {any}, [](auto& x) { return x[0].slice(1, 1, -1, 2).select(-1, 3); },
      {3, 3}, [](auto& x, auto& i) { return x[0]({i[0], 1 + 2 * i[1], 3}); });
  add(
      "expand", {{{7, 1}}}, [](auto& x) { return x[0].expand({2, 7, 3}).clone(); }, {2, 7, 3},
      [](auto& x, auto& i) { return x[0](i); });
  add(
      "take", {any, {{2, 9}, 0, 6, DType::Int32}}, [](auto& x) { return take(x[0], x[1], 1); },
      {3, 2, 9, 5},
      [](auto& x, auto& i) {
        return x[0]({i[0], static_cast<std::int64_t>(x[1]({i[1], i[2]})), i[3]});
      });
  add(
      "take bytes", {{{7, 3}, 0, 255, DType::UInt8}, {{11}, 0, 6, DType::Int64}},
      [](auto& x) { return take(x[0], x[1]); }, {11, 3},
      [](auto& x, auto& i) { return x[0]({static_cast<std::int64_t>(x[1]({i[0]})), i[1]}); });
  add(
      "concatenate", {any, {{3, 2, 5}}}, [](auto& x) { return concatenate(x, 1); }, {3, 9, 5},
      [](auto& x, auto& i) { return i[1] < 7 ? x[0](i) : x[1]({i[0], i[1] - 7, i[2]}); });
  add(
      "stack", {{{3, 5}}, {{3, 5}}}, [](auto& x) { return stack(x, -1); }, {3, 5, 2},
      [](auto& x, auto& i) { return x[i[2]]({i[0], i[1]}); });
}

void add_products(Table& table) {
  const std::vector<std::pair<Shape, Shape>> shapes{
      {{7, 5}, {5, 3}},          {{1, 5}, {5, 1}},
      {{7, 1}, {1, 3}},          {{2, 7, 5}, {5, 3}},
      {{2, 1, 7, 5}, {3, 5, 9}}, {{7, 5}, {3, 5, 2}},
      {{7, 0}, {0, 3}},          {{259, 131}, {131, 133}},
      {{7, 4099}, {4099, 5}},    {{3, 7, 4100}, {3, 4100, 4}},
      {{5, 1001}, {1001, 21}},   {{8, 1104}, {3, 1104, 16}}};
  for (const auto& [a, b] : shapes) {
    table.push_back({"matmul " + to_string(a) + to_string(b),
                     {{a}, {b}},
                     [](const Tensors& x) { return matmul(x[0], x[1]); },
                     [](const Arrays& x) { return ref::matmul(x[0], x[1]); }});
  }
  table.push_back(
      {"matmul of vectors",
       {{{9}}, {{9}}},
       [](const Tensors& x) { return matmul(x[0], x[1]).reshape({1, 1}); },
       [](const Arrays& x) { return ref::matmul({{1, 9}, x[0].values}, {{9, 1}, x[1].values}); }});
  for (const Shape& shape : {Shape{1, 37}, Shape{131, 37}, Shape{13, 4099}}) {
    table.push_back(
        {"linear and relu " + to_string(shape),
         {{shape}, {{shape[1], 19}}, {{19}}},
         [](const Tensors& x) { return relu(linear(x[0], x[1].transpose(), x[2])); },
         [](const Arrays& x) { return ref::relu(ref::add(ref::matmul(x[0], x[1]), x[2])); }});
  }
}

Size2d size2d(const Index& pair) { return {static_cast<int>(pair[0]), static_cast<int>(pair[1])}; }

void add_convolutions(Table& table) {
  struct Geometry {
    Shape images;
    std::int64_t filters;
    ref::Sliding sliding;
  };
  const std::vector<Geometry> geometries{{{3, 1, 9, 7}, 5, {{3, 3}, {1, 1}, {1, 1}}},
                                         {{5, 1, 12, 11}, 32, {{3, 3}, {1, 1}, {1, 1}}},
                                         {{2, 3, 11, 9}, 7, {{5, 2}, {2, 1}, {2, 0}}},
                                         {{2, 3, 9, 9}, 12, {{3, 3}, {2, 2}, {0, 1}}},
                                         {{1, 17, 5, 6}, 19, {{1, 1}, {2, 2}, {0, 0}}},
                                         {{3, 16, 7, 5}, 32, {{3, 3}, {1, 1}, {1, 1}}},
                                         {{7, 9, 25, 23}, 6, {{3, 3}, {2, 2}, {1, 1}}},
                                         {{9, 32, 9, 10}, 40, {{3, 3}, {1, 1}, {1, 1}}},
                                         {{7, 27, 17, 17}, 17, {{3, 3}, {1, 1}, {0, 2}}},
                                         {{37, 2, 21, 23}, 3, {{3, 3}, {1, 1}, {0, 0}}},
                                         {{16, 3, 32, 32}, 64, {{1, 1}, {2, 2}, {0, 0}}},
                                         {{1, 2, 2, 3}, 2, {{2, 2}, {3, 3}, {3, 2}}}};
  for (const auto& geometry : geometries) {
    const auto& s = geometry.sliding;
    const Shape filters{geometry.filters, geometry.images[1], s.size[0], s.size[1]};
    table.push_back({"conv2d " + to_string(geometry.images) + to_string(filters),
                     {{geometry.images}, {filters}},
                     [=](const Tensors& x) {
                       return conv2d(x[0], x[1], {size2d(s.stride), size2d(s.padding)});
                     },
                     [=](const Arrays& x) { return ref::conv2d(x[0], x[1], s); }});
  }
}

void add_reduced_precision(Table& table) {
  Table exact;
  add_products(exact);
  add_convolutions(exact);
  for (const auto& [precision, name] :
       {std::pair{Precision::TensorFloat32, " in tf32"}, {Precision::BFloat16, " in bf16"}}) {
    for (const Case& test : exact) {
      table.push_back(test);
      table.back().name += name;
      table.back().precision = precision;
    }
  }
}

/// The operands are images, indices, frames, and perhaps a scale and a shift.
double crop_element(const Arrays& x, const Index& i) {
  Index at{static_cast<std::int64_t>(x[1]({i[0]})), i[2], 0, 0};
  bool is_shown = true;
  for (const int axis : {0, 1}) {
    const auto frame = [&](int k) { return std::lround(x[2]({i[0], i[1], axis, k})); };
    const auto place = i[3 + axis];
    at[2 + axis] = frame(0) + 1 + place * frame(1);
    is_shown &= place >= frame(2) && place < frame(3) + 4 && at[2 + axis] >= 0 &&
                at[2 + axis] < x[0].shape[2 + axis];
  }
  const double pixel = is_shown ? x[0](at) : 0;
  return x.size() > 3 ? pixel * x[3]({i[2]}) + x[4]({i[2]}) : pixel;
}

void add_resident_data(Table& table) {
  for (const int levels : {0, 1, 3}) {
    for (const bool channels_last : {false, true}) {
      std::vector<Input> inputs{
          {{5, 3, 7, 6}, 0, 255, channels_last ? DType::UInt16 : DType::UInt8},
          {{23}, 0, 4, DType::Int64},
          {{23, 2, 2, 4}, -2, 2, DType::Int32}};
      if (levels > 0) inputs.resize(5, {{levels}});
      const auto crop = [=](const Tensors& x) {
        const Tensor offsets = Tensor::from({1.0F, 0.0F, 0.0F, 4.0F}).to(x[2].device());
        detail::CropOptions options{4, 5, channels_last};
        if (levels > 0) options.levels = {x[3].contiguous(), x[4].contiguous()};
        const Tensor frames = (x[2].to(DType::Float32) + offsets).to(DType::Int32).contiguous();
        return detail::gather_crops(x[0].contiguous(), x[1].contiguous(), frames, options);
      };
      table.push_back({"gather_crops with " + std::to_string(levels) + " levels" +
                           (channels_last ? ", interleaved" : ""),
                       inputs, crop,
                       [](const Arrays& x) {
                         return ref::generate({23, 2, 3, 4, 5},
                                              std::bind_front(crop_element, std::cref(x)));
                       },
                       inputs.size(), false});
    }
  }
  for (const DType dtype : {DType::UInt8, DType::Int16, DType::Int32, DType::Int64}) {
    table.push_back({"put_rows of " + to_string(dtype),
                     {{{5, 301}, 0, 99, dtype}, {{3, 301}, 0, 99, dtype}},
                     [](const Tensors& x) {
                       const Tensor target = x[0].contiguous().clone();
                       const Tensor indices = Tensor::from<std::int64_t>({4, -1, 0});
                       detail::put_rows(target, indices.to(target.device()), x[1].contiguous());
                       return target;
                     },
                     [](const Arrays& x) {
                       return ref::generate(x[0].shape, [&](const Index& i) {
                         return i[0] == 4 ? x[1]({0, i[1]}) : i[0] == 0 ? x[1]({2, i[1]}) : x[0](i);
                       });
                     },
                     0,
                     false});
  }
}

Tensor normalised(const Tensors& x) {
  const Shape shape = x[1].shape();
  const Device device = x[0].device();
  return batch_norm(x[0], {x[1], x[2], zeros(shape, DType::Float32, device),
                           ones(shape, DType::Float32, device)});
}

void add_norms_and_pools(Table& table) {
  for (const Shape& shape :
       {Shape{7, 5}, Shape{3, 12, 5, 7}, Shape{9, 19, 13, 11}, Shape{2, 140, 3, 1}}) {
    const Input weight{{shape[1]}};
    table.push_back({"batch_norm " + to_string(shape),
                     {{shape, 20, 24}, weight, weight},
                     normalised,
                     [](const Arrays& x) { return ref::batch_norm(x[0], x[1], x[2]); }});
    table.push_back(
        {"batch_norm in evaluation, and relu " + to_string(shape),
         {{shape}, weight, weight, weight, {{shape[1]}, 0.5, 2}},
         [](const Tensors& x) {
           return relu(batch_norm(x[0], {x[1], x[2], x[3], x[4]}, {.training = false}));
         },
         [](const Arrays& x) { return ref::relu(ref::batch_norm(x[0], x[1], x[2], {x[3], x[4]})); },
         2});
  }
  const std::vector<std::pair<Shape, ref::Sliding>> pools{
      {{3, 5, 7, 9}, {{2, 2}, {2, 2}, {0, 0}}},
      {{2, 19, 9, 8}, {{3, 3}, {2, 2}, {1, 1}}},
      {{2, 8, 7, 11}, {{2, 3}, {3, 1}, {1, 0}}},
      {{9, 32, 10, 10}, {{2, 2}, {2, 2}, {0, 0}}},
      {{2, 1, 16, 16}, {{16, 16}, {1, 1}, {0, 0}}}};
  for (const auto& [shape, sliding] : pools) {
    const auto s = sliding;
    const auto pool = [s](const Tensor& x) {
      return max_pool2d(x, size2d(s.size), {size2d(s.stride), size2d(s.padding)});
    };
    const Input weight{{shape[1]}};
    table.push_back({"max_pool2d " + to_string(shape),
                     {{shape}},
                     [=](const Tensors& x) { return pool(x[0]); },
                     [=](const Arrays& x) { return ref::max_pool2d(x[0], s); }});
    table.push_back({"batch_norm, relu and max_pool2d " + to_string(shape),
                     {{shape}, weight, weight},
                     [=](const Tensors& x) { return pool(relu(normalised(x))); },
                     [=](const Arrays& x) {
                       return ref::max_pool2d(ref::relu(ref::batch_norm(x[0], x[1], x[2])), s);
                     }});
  }
}

void add_transformer_parts(Table& table) {
  for (const Shape& shape : {Shape{2, 3}, Shape{3, 7, 19}, Shape{131, 150}}) {
    for (const std::size_t count : {2, 3}) {
      std::vector<Input> inputs{{shape, 20, 24}};
      inputs.resize(count, {{shape.back()}});
      table.push_back(
          {"layer_norm " + to_string(shape) + (count == 2 ? "" : " with beta"), inputs,
           [](const Tensors& x) { return layer_norm(x[0], x[1], x.size() > 2 ? x[2] : Tensor()); },
           ref::layer_norm});
    }
  }
  for (const auto& [shape, count] :
       {std::pair{Shape{1, 1, 3}, 1}, {{2, 7, 45}, 3}, {{2, 33, 192}, 2}, {{1, 70, 177}, 1}}) {
    for (const bool causal : {false, true}) {
      const int heads = count;
      table.push_back({"self_attention " + to_string(shape) + (causal ? ", causal" : ""),
                       {{shape}},
                       [=](const Tensors& x) { return self_attention(x[0], heads, causal); },
                       [=](const Arrays& x) { return ref::self_attention(x[0], heads, causal); }});
    }
  }
  // Two draws on the device are one draw on the CPU; a test of its own judges the numbers.
  table.push_back({"draw_uniform",
                   {{{}, 5, 5, DType::Int64}},
                   [](const Tensors& x) {
                     const Tensor generator = x[0].clone();
                     const Tensor first = draw_uniform({20'001}, generator);
                     return concatenate({first, draw_uniform({7}, generator)});
                   },
                   [](const Arrays&) {
                     return ref::Array{
                         {20'008},
                         draw_uniform({20'008}, full({}, 5, DType::Int64)).to_vector<double>()};
                   },
                   0,
                   false});
}

/// Weights after two steps with the two gradients.
void add_optimizer(Table& table) {
  const Input input{{131, 263}};
  table.push_back({"AdamW",
                   {input, input, input},
                   [](const Tensors& x) {
                     const Tensor weight = x[0].clone().set_requires_grad();
                     AdamW optimizer({weight}, {.learning_rate = 0.1});
                     for (const auto& gradient : {x[1], x[2]}) {
                       weight.set_grad(gradient);
                       optimizer.step();
                     }
                     return weight.detach();
                   },
                   [](const Arrays& x) {
                     return ref::map(x, [](double weight, double first, double second) {
                       double m = 0;
                       double v = 0;
                       int step = 0;
                       for (const double gradient : {first, second}) {
                         ++step;
                         m = 0.9 * m + 0.1 * gradient;
                         v = 0.999 * v + 0.001 * gradient * gradient;
                         weight -= 0.1 * 0.01 * weight;
                         weight -= 0.1 * m / (1 - std::pow(0.9, step)) /
                                   (std::sqrt(v / (1 - std::pow(0.999, step))) + 1e-8);
                       }
                       return weight;
                     });
                   },
                   3,
                   false});
}

}  // namespace

std::vector<Case> all_cases() {
  Table table;
  for (const auto add : {add_elementwise, add_conversions, add_reductions, add_indexing,
                         add_products, add_convolutions, add_reduced_precision, add_resident_data,
                         add_norms_and_pools, add_transformer_parts, add_optimizer}) {
    add(table);
  }
  return table;
}

}  // namespace stoker::conformance
