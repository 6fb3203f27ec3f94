#include <stoker/device/kernels/matrix.h>
#include <stoker/device/remote/contracts.h>
#include <stoker/device/remote/protocol.h>

#include <algorithm>

namespace stoker::remote {
namespace {

using namespace primitive;

/// A contiguous operand.
struct Array {
  Shape shape;
  DType dtype = DType::Float32;
};

/// Has a check for each primitive, so a missing one fails the build.
class Contract {
 public:
  explicit Contract(const Instruction& instruction)
      : name_(name_of(instruction.primitive)), in_(instruction.inputs), out_(instruction.outputs) {}

  void operator()(const Map& op) const {
    holds(in_.size() <= Map::max_inputs && out_.size() <= Map::max_outputs &&
              in_.size() + op.steps.size() <= Map::max_values && op.results.size() == out_.size(),
          "has too many values, or not one result for each output");
    auto values = static_cast<int>(in_.size());
    for (const MapStep& step : op.steps) {
      holds(std::max({step.a, step.b, step.c}) < std::max(values, 1) &&
                (values > 0 || arity(step.op) == 0),
            "uses a value before it is made");
      ++values;
    }
    holds(std::ranges::max(op.results) < values, "has a result that is not made");
    for (const Operand& output : out_)
      holds(output.layout.dtype == DType::Float32, "gives float32");
    paired(in_.size(), out_.size());
  }
  void operator()(const Copy& /*op*/) const { paired(1, 1); }
  void operator()(const Compare& /*op*/) const {
    paired(2, 1);
    match(out_, {{out_[0].layout.shape, DType::Bool}});
  }
  void operator()(const Reduce& op) const {
    holds(in_.size() == 1 && in_[0].layout.dtype == DType::Float32, "takes one float32 input");
    const Shape& x = in_[0].layout.shape;
    holds(op.axes >= 0 && op.axes <= x.rank(), "has axes that its input lacks");
    holds(op.op == ReduceOp::Sum || x.count() > 0, "has nothing to choose from");
    match(out_, {{x.part(0, x.rank() - op.axes),
                  op.op == ReduceOp::ArgMax ? DType::Int64 : DType::Float32}});
  }
  void operator()(const MatMul& /*op*/) const {
    const Shape a = filled(in_, 0, 3);
    const Shape b = filled(in_, 1, 3);
    holds(a[0] == b[0] && a[2] == b[1], "has matrices that do not multiply");
    for (const Operand& operand : in_.first(2)) {
      holds(operand.layout.dtype == DType::Float32 && kernels::Matrices::accepts(operand.layout),
            "takes row- or column-major float32");
    }
    if (in_.size() > 2) match(in_.subspan(2), {{{b[2]}}});
    match(out_, {{{a[0], a[1], b[2]}}});
  }

  void operator()(const Convolution& op) const {
    const auto [x, filters, y] = convolved(op.window, filled(in_, 0, 4), filled(out_, 0, 4)[3]);
    are({x, filters}, {y});
  }
  void operator()(const ConvolutionInputGrad& op) const {
    const auto [x, filters, y] = convolved(op.window, filled(out_, 0, 4), filled(in_, 0, 4)[3]);
    are({y, filters}, {x});
  }
  void operator()(const ConvolutionFilterGrad& op) const {
    const auto [x, filters, y] = convolved(op.window, filled(in_, 1, 4), filled(in_, 0, 4)[3]);
    are({y, x}, {filters});
  }
  void operator()(const MaxPool& op) const {
    const Shape x = filled(in_, 0, 4);
    const Shape y = pooled(op.window, x);
    are({{x}, {{x[3]}}}, {{y}, {y, DType::UInt8}}, 1);
  }
  void operator()(const MaxPoolGrad& op) const {
    const Shape x = filled(out_, 0, 4);
    const Shape y = pooled(op.window, x);
    are({{y}, {y, DType::UInt8}}, {{x}});
  }

  void operator()(const Moments& /*op*/) const {
    const auto [x, c] = with_channels(0);
    are({x}, {c, c});
  }
  void operator()(const BatchNorm& /*op*/) const {
    const auto [x, c] = with_channels(0);
    are({x, c, c, c, c}, {x});
  }
  void operator()(const BatchNormSums& /*op*/) const {
    const auto [x, c] = with_channels(1);
    are({x, x, c, c}, {c, c});
  }
  void operator()(const BatchNormGrad& op) const {
    const auto [x, c] = with_channels(1);
    if (!op.pool) return are({x, x, c, c, c, c, c}, {x});
    const Shape y = pooled(*op.pool, x.shape);
    are({{y}, x, c, c, c, c, c, {y, DType::UInt8}}, {x});
  }
  void operator()(const LayerNorm& /*op*/) const {
    const Shape x = filled(in_, 0, 2);
    are({{x}, {{x[1]}}, {{x[1]}}}, {{x}, {x}, {{x[0]}}}, 1);
  }
  void operator()(const LayerNormGrad& /*op*/) const {
    const Shape x = filled(in_, 0, 2);
    are({{x}, {x}, {{x[0]}}, {{x[1]}}}, {{x}});
  }
  void operator()(const Attention& /*op*/) const {
    const auto [qkv, y, log_sums] = attended();
    are({qkv}, {y, log_sums});
  }
  void operator()(const AttentionGrad& /*op*/) const {
    const auto [qkv, y, log_sums] = attended();
    are({qkv, y, log_sums, y}, {qkv});
  }

  void operator()(const Draw& /*op*/) const {
    const Array state{{}, DType::Int64};
    are({state}, {{out_[0].layout.shape}, state});
  }
  void operator()(const CrossEntropy& /*op*/) const {
    const Shape logits = filled(in_, 0, 2);
    are({{logits}, {{logits[0]}, DType::Int64}}, {{{logits[0]}}, {logits}});
  }
  void operator()(const Gather& /*op*/) const {
    const Shape x = shape(in_, 0, 3);
    const DType dtype = in_[0].layout.dtype;
    are({{x, dtype}, indices()}, {{{x[0], indices().shape[0], x[2]}, dtype}});
  }
  void operator()(const ScatterAdd& /*op*/) const {
    const Shape x = filled(out_, 0, 3);
    are({{{x[0], indices().shape[0], x[2]}}, indices()}, {{x}});
  }
  void operator()(const PutRows& /*op*/) const {
    const Shape table = filled(out_, 0, 2);
    const DType dtype = out_[0].layout.dtype;
    are({{{indices().shape[0], table[1]}, dtype}, indices()}, {{table, dtype}});
  }
  void operator()(const GatherCrops& op) const {
    const Shape images = small_images(filled(in_, 0, 4));
    const Shape crops = filled(out_, 0, 5);
    small_images(crops.part(1, 5));
    holds(crops[0] == indices().shape[0] && crops[op.channels_last ? 4 : 2] == images[1],
          "has crops that are not of its images");
    const DType dtype = in_[0].layout.dtype;
    const Array frames{{crops[0], crops[1], 2, 4}, DType::Int32};
    if (in_.size() <= 3) return are({{images, dtype}, indices(), frames}, {{crops, dtype}});
    const Array levels{{shape(in_, 3, 1)[0] == 1 ? 1 : images[1]}};
    are({{images, dtype}, indices(), frames, levels, levels}, {{crops}});
  }
  void operator()(const AdamW& /*op*/) const {
    holds(out_.size() % 3 == 0 && in_.size() == 2 + out_.size() / 3 * 4, "has the wrong operands");
    match(in_.first(2), {{}, {}});
    for (std::size_t i = 0; i < out_.size() / 3; ++i) {
      const Array weight{out_[3 * i].layout.shape};
      match(in_.subspan(2 + 4 * i, 4), {weight, weight, weight, weight});
      match(out_.subspan(3 * i, 3), {weight, weight, weight});
    }
  }

 private:
  using Operands = std::span<const Operand>;
  using Arrays = std::initializer_list<Array>;

  void holds(bool condition, const char* complaint) const {
    require(condition, "{} {}", name_, complaint);
  }

  /// The last `optional` may be left out.
  void match(Operands operands, Arrays arrays, std::size_t optional = 0) const {
    holds(operands.size() <= arrays.size() && operands.size() + optional >= arrays.size(),
          "has the wrong number of operands");
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Layout& found = operands[i].layout;
      const auto& [shape, dtype] = arrays.begin()[i];
      require(found.dtype == dtype && found.shape == shape && found.is_contiguous(),
              "{} has {} {} with strides {}, where it needs a contiguous {} {}", name_, found.dtype,
              found.shape, found.strides, dtype, shape);
    }
  }
  void are(Arrays inputs, Arrays outputs, std::size_t optional_inputs = 0) const {
    match(in_, inputs, optional_inputs);
    match(out_, outputs);
  }
  void paired(std::size_t inputs, std::size_t outputs) const {
    holds(in_.size() == inputs && out_.size() == outputs, "has the wrong number of operands");
    for (const Operands operands : {in_, out_}) {
      for (const Operand& operand : operands)
        holds(operand.layout.count() == out_[0].layout.count(), "has operands of unequal counts");
    }
  }

  Shape shape(Operands operands, std::size_t i, int rank) const {
    holds(i < operands.size() && operands[i].layout.shape.rank() == rank,
          "lacks an operand, or has one of the wrong rank");
    return operands[i].layout.shape;
  }
  Shape filled(Operands operands, std::size_t i, int rank) const {
    holds(shape(operands, i, rank).count() > 0, "has an empty operand");
    return operands[i].layout.shape;
  }
  Array indices() const { return {shape(in_, 1, 1), DType::Int64}; }

  /// Kernels count within an image in 32 bits.
  Shape small_images(const Shape& images) const {
    holds(images.part(1, 4).count() <= 1 << 30 && std::max(images[1], images[2]) <= 1 << 24 &&
              images[3] <= 1 << 16,
          "has images that are too large");
    return images;
  }
  Shape slid(const Window& window, const Shape& x, std::int64_t channels) const {
    const auto places = [&](const Slide& slide, std::int64_t length) {
      holds(std::min({slide.size - 1L, slide.stride - 1L, slide.padding + 0L}) >= 0 &&
                std::max(slide.stride, slide.padding) <= longest_slide &&
                slide.size <= length + 2L * slide.padding,
            "has a window that does not fit");
      return slide.places(length);
    };
    small_images(x);
    return small_images(
        {x[0], places(window.vertical, x[1]), places(window.horizontal, x[2]), channels});
  }
  Shape pooled(const Window& window, const Shape& x) const {
    holds(window.suits_a_pool(), "has a window that no pool may have");
    return slid(window, x, x[3]);
  }
  std::array<Array, 3> convolved(const Window& window, const Shape& x, std::int64_t count) const {
    const Shape y = slid(window, x, count);
    return {
        {{x}, {small_images({count, window.vertical.size, window.horizontal.size, x[3]})}, {y}}};
  }
  std::array<Array, 2> with_channels(std::size_t input) const {
    const Shape x = filled(in_, input, 4);
    return {{{x}, {{x[3]}}}};
  }
  std::array<Array, 3> attended() const {
    const Shape x = filled(in_, 0, 5);
    return {{{{x[0], x[1], 3, x[3], x[4]}}, {{x[0], x[1], x[3], x[4]}}, {{x[0], x[3], x[1]}}}};
  }

  std::string_view name_;
  Operands in_;
  Operands out_;
};

/// After this, none of `Layout`'s own arithmetic can overflow.
void check_layout(const Layout& layout, std::int64_t most_elements) {
  constexpr std::int64_t farthest = std::int64_t{1} << 44;
  const auto is_near = [](std::int64_t value) { return value >= 0 && value <= farthest; };
  bool fits = layout.strides.rank() == layout.shape.rank() && is_near(layout.offset);
  std::int64_t room = std::min(most_elements, farthest);
  for (int axis = 0; fits && axis < layout.shape.rank(); ++axis) {
    const auto size = std::max<std::int64_t>(layout.shape[axis], 1);
    room /= size;
    fits = room > 0 && layout.shape[axis] >= 0 && layout.strides[axis] >= 0 &&
           layout.strides[axis] <= farthest / size;
  }
  require(fits, "no tensor here has the shape {}, the strides {} and the offset {}", layout.shape,
          layout.strides, layout.offset);
}

}  // namespace

void check_contract(const Instruction& instruction, std::int64_t most_elements) {
  for (const auto* operands : {&instruction.inputs, &instruction.outputs}) {
    for (const Operand& operand : *operands) check_layout(operand.layout, most_elements);
  }
  require(std::ranges::any_of(instruction.outputs,
                              [](const Operand& output) { return output.layout.count() > 0; }),
          "{} has nothing to write", name_of(instruction.primitive));
  std::visit(Contract(instruction), instruction.primitive);
}

void check_places(const Instruction& instruction, std::span<const Binding> bindings) {
  struct Extent {
    const Buffer* buffer;
    std::int64_t begin, end;
  };
  const auto name = name_of(instruction.primitive);
  const auto extent_of = [&](const Operand& operand) {
    require(operand.buffer >= 0 && operand.buffer < std::ssize(bindings) &&
                bindings[operand.buffer].buffer != nullptr,
            "{} has an operand with no buffer", name);
    const auto [buffer, offset] = bindings[operand.buffer];
    const auto begin = offset + operand.layout.offset_bytes();
    const auto bytes = operand.layout.span_bytes();
    require(begin % size_of(operand.layout.dtype) == 0, "{} has a misaligned operand", name);
    require(bytes == 0 || begin + bytes <= buffer->bytes, "{} reaches byte {} of a buffer of {}",
            name, begin + bytes, buffer->bytes);
    return Extent{buffer, begin, begin + bytes};
  };
  const bool works_in_place = std::visit(
      []<class Op>(const Op&) {
        return std::same_as<Op, Map> || std::same_as<Op, Copy> || std::same_as<Op, Draw> ||
               std::same_as<Op, AdamW>;
      },
      instruction.primitive);
  for (const Operand& input : instruction.inputs) extent_of(input);
  for (const Operand& output : instruction.outputs) {
    const Extent written = extent_of(output);
    for (std::size_t i = 0; !works_in_place && i < instruction.inputs.size(); ++i) {
      const Extent read = extent_of(instruction.inputs[i]);
      require(read.buffer != written.buffer ||
                  std::max(read.begin, written.begin) >= std::min(read.end, written.end),
              "{} writes over its own input", name);
    }
  }
}

}  // namespace stoker::remote
