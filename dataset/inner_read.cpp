#include <stoker/dataset/concept.h>
#include <stoker/dataset/internal/inner_read.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <algorithm>
#include <unordered_map>

namespace stoker {
namespace {

/// Empty if every class keeps its number.
std::vector<std::int64_t> renumbering(const std::vector<std::string>& from,
                                      const std::vector<std::string>& to) {
  if (to.empty() || std::ranges::mismatch(from, to).in1 == from.end()) return {};
  std::unordered_map<std::string_view, std::int64_t> numbers;
  for (std::int64_t i = 0; i < std::ssize(to); ++i) numbers.emplace(to[i], i);
  std::vector<std::int64_t> labels;
  labels.reserve(from.size());
  for (const auto& name : from) labels.push_back(numbers.at(name));
  return labels;
}

}  // namespace

void read_renumbered(const Source& source, std::span<const std::int64_t> inner,
                     std::span<const std::int64_t> outer, RowSink& sink,
                     const std::stop_token& stop) {
  try {
    source.read(inner, sink, stop);
  } catch (const SampleError& error) {
    const auto found = std::ranges::find(inner, error.index());
    if (found == inner.end()) throw;
    rethrow_for_sample(outer[found - inner.begin()]);
  }
}

FieldMatch::FieldMatch(const Schema& inner, const Schema& outer) {
  for (const Field& field : inner.fields) {
    Pair& pair = pairs_.emplace_back(Pair{field});
    const auto found = std::ranges::find(outer.fields, field.name, &Field::name);
    if (found == outer.fields.end()) continue;
    pair.outer = *found;
    pair.place = found - outer.fields.begin();
    if (field.name == "label" && !is_string(field.content))
      pair.labels = renumbering(inner.classes, outer.classes);
    if (!pair.labels.empty() && (is_floating(field.dtype) || field.shape.count() != 1)) {
      fail("the datasets list different classes, and {} cannot be renumbered", field);
    }
    pair.is_alike = field == *found && pair.labels.empty();
  }
}

bool FieldMatch::Sink::wants(std::size_t field) const {
  const auto& place = match_.pairs_[field].place;
  return place && outer_.wants(*place);
}

void FieldMatch::Sink::put(std::size_t field, std::size_t row, const std::byte* value) {
  const Pair& pair = match_.pairs_[field];
  if (!pair.place) return;
  if (pair.is_alike) return outer_.put(*pair.place, first_row_ + row, value);
  const Tensor copy = empty(pair.inner.shape, pair.inner.dtype);
  std::copy_n(value, pair.inner.bytes(), copy.bytes().data());
  try {
    put_tensor(field, row, pair.inner, copy);
  } catch (...) {
    rethrow_for_sample(indices_[row]);
  }
}

void FieldMatch::Sink::put_all(std::size_t field, std::span<const std::byte* const> values) {
  const Pair& pair = match_.pairs_[field];
  pair.place&& pair.is_alike&& first_row_ == 0 ? outer_.put_all(*pair.place, values)
                                               : RowSink::put_all(field, values);
}

void FieldMatch::Sink::put_tensor(std::size_t field, std::size_t row, const Field& /*expected*/,
                                  const Tensor& value) {
  const Pair& pair = match_.pairs_[field];
  if (!pair.place) return;
  if (pair.labels.empty()) {
    return outer_.put_tensor(*pair.place, first_row_ + row, pair.outer, value);
  }
  const auto label = value.item<std::int64_t>();
  if (label >= std::ssize(pair.labels)) {
    fail("it has the label {}, and its dataset has {} classes", label, pair.labels.size());
  }
  // A negative label marks a sample that has none.
  const auto number = label < 0 ? label : pair.labels[label];
  const Tensor renumbered = Tensor::from({number}, value.shape()).to(value.dtype());
  if (renumbered.item<std::int64_t>() != number) {
    fail("{} cannot hold class {}", pair.outer, number);
  }
  outer_.put_tensor(*pair.place, first_row_ + row, pair.outer, renumbered);
}

void FieldMatch::Sink::put_string(std::size_t field, std::size_t row, const Field& /*expected*/,
                                  std::string_view value) {
  const Pair& pair = match_.pairs_[field];
  if (pair.place) outer_.put_string(*pair.place, first_row_ + row, pair.outer, value);
}

std::byte* FieldMatch::Sink::room_for_file(std::size_t field, std::size_t row, std::int64_t bytes) {
  const auto& place = match_.pairs_[field].place;
  if (!place) fail("a source gave an image file that was not wanted");
  return outer_.room_for_file(*place, first_row_ + row, bytes);
}

}  // namespace stoker
