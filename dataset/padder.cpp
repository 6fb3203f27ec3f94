#include <stoker/dataset/internal/padder.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <numeric>

namespace stoker {
namespace {

template <class T>
Tensor filled(const Shape& shape, T value) {
  Tensor result = empty(shape, dtype_of<T>);
  std::ranges::fill(result.data<T>(), value);
  return result;
}

}  // namespace

/// Where each sample goes in a grid of rows x length.
struct Padder::Arrangement {
  struct Stretch {
    std::int64_t start;
    std::int64_t length;
  };

  Shape shape;
  std::vector<Stretch> stretches;
};

Padder::Padder(Sequences settings, const std::vector<Field>& fields, std::int64_t batch_size)
    : settings_(std::move(settings)), batch_size_(batch_size) {
  settings_.fields = detail::sequence_fields(fields, settings_.fields);
  for (const auto& [name, padding] : settings_.fields) {
    const DType dtype = std::ranges::find(fields, name, &Field::name)->dtype;
    const Tensor value = Tensor::from({padding}).to(dtype);
    if (!is_floating(dtype) && value.item<double>() != padding) {
      fail("'{}' is {}, which cannot hold the padding {}", name, dtype, padding);
    }
    paddings_.add(name, value);
  }
}

bool Padder::pads(std::string_view name) const { return paddings_.contains(name); }

void Padder::list_added_fields(std::vector<Field>& fields) const {
  const auto add = [&](const Field& field) {
    if (std::ranges::count(fields, field.name, &Field::name) > 0) {
      fail("padding adds the field '{}', and the data has one of that name", field.name);
    }
    fields.push_back(field);
  };
  for (const Field& field : std::vector(fields)) {
    if (!pads(field.name)) continue;
    add({field.name + "_lengths", DType::Int64, {}});
    add({field.name + "_mask", DType::Bool, {Field::any}});
    if (!has_segments(field.name)) continue;
    add({"segment_ids", DType::Int64, {Field::any}});
    add({"positions", DType::Int64, {Field::any}});
  }
}

void Padder::check_length(const detail::BatchPlan& plan, std::int64_t row, std::string_view name,
                          std::int64_t length) const {
  if (plan.lengths.empty()) return;
  const auto planned = plan.lengths[row];
  const bool packs = settings_.pack_length > 0;
  if (packs ? settings_.cut(length) != planned : settings_.cut(length) > planned) {
    fail(
        "its '{}' has the length {}, and the batch was planned for {}; a length must not change "
        "between reads or in a transform{}",
        name, length, planned, packs ? ", and packed fields must have the same" : "");
  }
}

Padder::Arrangement Padder::arrange(std::span<const Tensor> samples,
                                    const detail::BatchPlan& plan) const {
  const bool packs = settings_.pack_length > 0;
  std::int64_t longest = 0;
  for (const Tensor& sample : samples) longest = std::max(longest, sample.size(0));
  const auto width = settings_.padded(settings_.cut(longest));
  Arrangement result{{packs ? batch_size_ : std::ssize(samples), width}};
  result.stretches.reserve(samples.size());
  std::int64_t end = 0;
  for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
    const auto length = settings_.cut(samples[i].size(0));
    const auto start = packs ? std::max(end, plan.packed_rows[i] * width)
                             : i * width + (settings_.pad_left ? width - length : 0);
    result.stretches.push_back({start, length});
    end = start + length;
  }
  return result;
}

Tensor Padder::pad(std::string_view name, std::span<const Tensor> samples,
                   const detail::BatchPlan& plan) const {
  auto [shape, stretches] = arrange(samples, plan);
  const Shape token = samples[0].shape().part(1, samples[0].rank());
  for (const auto size : token) shape.push_back(size);
  const Tensor& padding = paddings_[name];
  Tensor result = visit_dtype(padding.dtype(), [&, &whole = shape]<class T>(T) {
    return filled(whole, padding.data<T>()[0]);
  });
  const auto bytes = token.count() * size_of(padding.dtype());
  std::byte* data = result.bytes().data();
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::copy_n(samples[i].bytes().data(), stretches[i].length * bytes,
                data + stretches[i].start * bytes);
  }
  return result;
}

void Padder::describe(const std::string& name, std::span<const Tensor> samples,
                      const detail::BatchPlan& plan, Record& batch) const {
  const Arrangement grid = arrange(samples, plan);
  const Tensor lengths = empty({std::ssize(samples)}, DType::Int64);
  std::ranges::transform(grid.stretches, lengths.data<std::int64_t>().begin(),
                         &Arrangement::Stretch::length);
  const Tensor mask = filled(grid.shape, false);
  bool* is_token = mask.data<bool>().data();
  for (const auto& [start, length] : grid.stretches) std::fill_n(is_token + start, length, true);
  batch.add(name + "_lengths", lengths);
  batch.add(name + "_mask", mask);
  if (!has_segments(name)) return;

  const Tensor segments = filled(grid.shape, std::int64_t{0});
  const Tensor positions = filled(grid.shape, std::int64_t{0});
  std::int64_t segment = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    segment = i > 0 && plan.packed_rows[i] == plan.packed_rows[i - 1] ? segment + 1 : 1;
    const auto [start, length] = grid.stretches[i];
    std::ranges::fill(segments.data<std::int64_t>().subspan(start, length), segment);
    const auto places = positions.data<std::int64_t>().subspan(start, length);
    std::iota(places.begin(), places.end(), 0);
  }
  batch.add("segment_ids", segments);
  batch.add("positions", positions);
}

}  // namespace stoker
