#pragma once

#include <stoker/device/precision.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

/// What a back end must compute. Each struct states its operands as `inputs -> outputs`. They are
/// contiguous and float32 unless it says otherwise; images are N x H x W x C. Outputs are allocated
/// by the caller, and at least one has elements.
namespace stoker::primitive {

/// One element-wise formula of up to three operands a, b and c.
enum class MapOp : std::uint8_t {
  Constant,
  Negate,
  Abs,
  Sign,
  Sqrt,
  Relu,
  Exp,
  Log,
  Tanh,
  Sin,
  Cos,
  Gelu,       // a times the normal distribution's share below a
  GeluSlope,  // Its derivative.

  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  Maximum,
  Minimum,
  IfPositive,   // a > 0 ? b : 0
  Select,       // a != 0 ? b : c
  MultiplyAdd,  // a * b + c, rounded once
};

inline constexpr int map_op_count = static_cast<int>(MapOp::MultiplyAdd) + 1;

constexpr int arity(MapOp op) {
  return op == MapOp::Constant ? 0 : op < MapOp::Add ? 1 : op < MapOp::Select ? 2 : 3;
}

struct MapStep {
  MapOp op = MapOp::Constant;
  std::uint8_t a = 0;
  std::uint8_t b = 0;
  std::uint8_t c = 0;
  float constant = 0;

  bool operator==(const MapStep&) const = default;
};

/// A chain of element-wise steps. Values are numbered: first the inputs, then the steps.
/// Operands are strided, equal in count, and paired in row-major order. Inputs may have any type.
/// An output may be exactly one of the inputs.
struct Map {
  static constexpr std::string_view name = "Map";
  static constexpr int max_inputs = 8;
  static constexpr int max_outputs = 4;
  static constexpr int max_values = 24;

  std::vector<MapStep> steps;
  std::vector<std::uint8_t> results;  // The value that each output takes.
};

/// source -> target: strided, of any two types, paired as in `Map`.
/// Floats become integers by truncation and saturation, NaN giving 0.
struct Copy {
  static constexpr std::string_view name = "Copy";
};

enum class CompareOp : std::uint8_t { Equal, NotEqual, Less, LessEqual };

/// a, b -> bool: strided, of any types, paired as in `Map`. Integers compare exactly.
struct Compare {
  static constexpr std::string_view name = "Compare";
  CompareOp op;
};

enum class ReduceOp : std::uint8_t { Sum, Max, ArgMax };

/// x (strided) -> x without its last `axes` axes. `ArgMax` gives the first such place, as int64.
struct Reduce {
  static constexpr std::string_view name = "Reduce";
  ReduceOp op;
  int axes;
};

/// a [B, M, K], b [B, K, N], optional bias [N] -> [B, M, N], with K > 0.
/// The batch axis of a and b has any stride; each matrix is row- or column-major.
struct MatMul {
  static constexpr std::string_view name = "MatMul";
  bool relu = false;
  Precision precision = Precision::Float32;
};

/// The most stride or padding, which keeps the libraries' own arithmetic within 32 bits.
inline constexpr int longest_slide = 1 << 14;

/// How a filter or a pool slides along one axis.
struct Slide {
  int size = 1;
  int stride = 1;
  int padding = 0;

  /// How many places it takes on an axis of `length`.
  constexpr std::int64_t places(std::int64_t length) const {
    return (length + std::int64_t{2} * padding - size) / stride + 1;
  }
  bool operator==(const Slide&) const = default;
};

struct Window {
  Slide vertical;
  Slide horizontal;

  /// A byte can name each place in it, and it never lies wholly in the padding.
  constexpr bool suits_a_pool() const {
    return std::int64_t{vertical.size} * horizontal.size <= 256 &&
           vertical.padding <= vertical.size / 2 && horizontal.padding <= horizontal.size / 2;
  }
  bool operator==(const Window&) const = default;
};

/// x, filters [O, KH, KW, C] -> y
struct Convolution {
  static constexpr std::string_view name = "Convolution";
  Window window;
  Precision precision = Precision::Float32;
};

/// dy, filters -> dx
struct ConvolutionInputGrad {
  static constexpr std::string_view name = "ConvolutionInputGrad";
  Window window;
  Precision precision = Precision::Float32;
};

/// dy, x -> dfilters
struct ConvolutionFilterGrad {
  static constexpr std::string_view name = "ConvolutionFilterGrad";
  Window window;
  Precision precision = Precision::Float32;
};

/// x, optional direction [C] -> y, place (uint8: where in its window each y came from).
/// With a direction, a channel takes the x that maximises x * sign(direction).
struct MaxPool {
  static constexpr std::string_view name = "MaxPool";
  Window window;
};

/// dy, place -> dx
struct MaxPoolGrad {
  static constexpr std::string_view name = "MaxPoolGrad";
  Window window;
};

/// x -> mean [C], biased variance [C]
struct Moments {
  static constexpr std::string_view name = "Moments";
};

/// x, mean, variance, gamma, beta -> y
struct BatchNorm {
  static constexpr std::string_view name = "BatchNorm";
  float epsilon;
  bool relu = false;
};

/// dy, x, mean, variance -> dgamma, dbeta
struct BatchNormSums {
  static constexpr std::string_view name = "BatchNormSums";
  float epsilon;
};

/// dy, x, mean, variance, gamma, dgamma, dbeta -> dx, where mean and variance are x's own.
/// With a pool, dy is the gradient after that max pool, and its `place` is an eighth input.
struct BatchNormGrad {
  static constexpr std::string_view name = "BatchNormGrad";
  float epsilon;
  std::optional<Window> pool = std::nullopt;
};

/// x [R, C], gamma [C], optional beta [C] -> y, standardised x, 1 / deviation [R]
struct LayerNorm {
  static constexpr std::string_view name = "LayerNorm";
  float epsilon;
};

/// dy, standardised x, 1 / deviation, gamma -> dx
struct LayerNormGrad {
  static constexpr std::string_view name = "LayerNormGrad";
};

/// qkv [B, T, 3, H, D] -> softmax(q k' / sqrt(D)) v as [B, T, H, D], the log of each softmax's sum
/// [B, H, T]. If `causal`, no place sees a later one.
struct Attention {
  static constexpr std::string_view name = "Attention";
  bool causal;
};

/// qkv, y, log sums, dy -> dqkv
struct AttentionGrad {
  static constexpr std::string_view name = "AttentionGrad";
  bool causal;
};

/// state [] (int64) -> values from 0 up to 1; the state after them, in place.
struct Draw {
  static constexpr std::string_view name = "Draw";
};

/// logits [N, C], labels [N] (int64) -> loss [N], its gradient [N, C].
/// A label outside 0..C-1 is an error.
struct CrossEntropy {
  static constexpr std::string_view name = "CrossEntropy";
};

/// x [A, N, B] of any type, indices [K] (int64) -> [A, K, B]. An index outside 0..N-1 is an error.
struct Gather {
  static constexpr std::string_view name = "Gather";
};

/// dy [A, K, B], indices [K] -> dx [A, N, B]: the gradient of `Gather`, summed in index order.
struct ScatterAdd {
  static constexpr std::string_view name = "ScatterAdd";
};

/// rows [K, B] of any type, indices [K] (int64) -> [N, B], of which only those rows change.
/// An index of -1 is passed over, and any other outside 0..N-1 is an error. Rows that share an
/// index must be equal.
struct PutRows {
  static constexpr std::string_view name = "PutRows";
};

/// One axis of a crop. Its place i, from `begin` up to `end`, shows the pixel `start + i * step` if
/// the image has that. All others are 0.
struct Frame {
  std::int32_t start;
  std::int32_t step;
  std::int32_t begin;
  std::int32_t end;
};

/// images [N, C, H, W] of any type, indices [K] (int64), frames [K, V, 2, 4] (int32: a `Frame` down
/// and one across), optional scale and shift [C] or [1] -> V crops of each, [K, V, C, h, w] or
/// [K, V, h, w, C]. They have the images' type, or are crop * scale + shift, rounded once.
/// An index outside 0..N-1 is an error.
struct GatherCrops {
  static constexpr std::string_view name = "GatherCrops";
  bool channels_last = false;
};

/// rate [], step [] (from 1), then (weight, gradient, m, v) for each parameter
/// -> (weight, m, v) for each, in place.
struct AdamW {
  static constexpr std::string_view name = "AdamW";
  float beta1;
  float beta2;
  float epsilon;
  float weight_decay;
};

}  // namespace stoker::primitive

namespace stoker {

using Primitive =
    std::variant<primitive::Map, primitive::Copy, primitive::Compare, primitive::Reduce,
                 primitive::MatMul, primitive::Convolution, primitive::ConvolutionInputGrad,
                 primitive::ConvolutionFilterGrad, primitive::MaxPool, primitive::MaxPoolGrad,
                 primitive::Moments, primitive::BatchNorm, primitive::BatchNormSums,
                 primitive::BatchNormGrad, primitive::LayerNorm, primitive::LayerNormGrad,
                 primitive::Attention, primitive::AttentionGrad, primitive::Draw,
                 primitive::CrossEntropy, primitive::Gather, primitive::ScatterAdd,
                 primitive::PutRows, primitive::GatherCrops, primitive::AdamW>;

inline std::string_view name_of(const Primitive& primitive) {
  return std::visit([](const auto& op) { return op.name; }, primitive);
}

}  // namespace stoker
