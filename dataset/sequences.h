#pragma once

#include <stoker/dataset/dataset.h>

#include <ranges>

namespace stoker {

/// A field whose first axis has a length of its own in each sample.
struct SequenceField {
  // NOLINTBEGIN(google-explicit-constructor)
  SequenceField(const char* field, double value = 0) : name(field), padding(value) {}
  SequenceField(std::string field, double value = 0) : name(std::move(field)), padding(value) {}
  // NOLINTEND(google-explicit-constructor)

  std::string name;
  double padding;
};

/// How samples of different lengths become batches. A field `x` is padded, and comes with
/// `x_lengths` and `x_mask`. A sample's length is that of its longest such field.
struct Sequences {
  /// By default the lists, or else the one field that has an axis and is no image, padded with 0.
  /// Text that is named here is padded as its bytes.
  std::vector<SequenceField> fields = {};
  /// If not 0, longer samples lose their ends.
  std::int64_t max_length = 0;
  /// A batch's length is rounded up to a multiple of this.
  std::int64_t multiple = 1;
  bool pad_left = false;

  // Each of these four puts samples of like length together.
  bool sort_by_length = false;
  /// Ascending lengths. Samples are batched with those that fit the same one first, and padded to
  /// it.
  std::vector<std::int64_t> buckets = {};
  /// If not 0, this takes the place of the batch size: the most tokens in a batch, with padding.
  std::int64_t token_budget = 0;
  /// If not 0, whole samples are packed into rows of this length, and a batch has `batch_size`
  /// rows. It comes with `segment_ids` and `positions`.
  std::int64_t pack_length = 0;
  /// They choose among this many samples at a time, or among 16 batches if that is more.
  std::int64_t window = 8192;

  bool groups() const {
    return sort_by_length || !buckets.empty() || token_budget != 0 || pack_length != 0;
  }
  std::int64_t cut(std::int64_t length) const {
    return max_length > 0 ? std::min(length, max_length) : length;
  }
  /// The length of a batch whose longest sample has this one.
  std::int64_t padded(std::int64_t length) const;
  /// Throws if a value is out of range, or two exclude each other.
  void check() const;
};

/// All that decides the batches, as a loader's state holds it.
std::string to_string(const Sequences& sequences);

namespace detail {

/// `wanted`, or the default for it, among these fields. Throws if one is not there.
std::vector<SequenceField> sequence_fields(const std::vector<Field>& fields,
                                           const std::vector<SequenceField>& wanted);

std::int64_t record_length(const Record& record, const std::vector<SequenceField>& wanted);
/// No image is read for it.
std::int64_t stored_length(const Dataset& dataset, std::int64_t index,
                           const std::vector<SequenceField>& wanted, const std::stop_token& stop);
[[noreturn]] void refuse_item_without_length();

template <class Item>
std::int64_t item_length(const Item& item, const std::vector<SequenceField>& wanted) {
  if constexpr (std::same_as<Item, Record>) {
    return record_length(item, wanted);
  } else if constexpr (std::same_as<Item, Tensor>) {
    return item.size(0);
  } else if constexpr (std::ranges::sized_range<Item>) {
    return std::ranges::ssize(item);
  } else {
    refuse_item_without_length();
  }
}

/// It reads the sample unless the dataset states the length. Errors in reading are `SampleError`s.
template <HasItems D>
std::int64_t sample_length(D& dataset, std::int64_t index, const std::vector<SequenceField>& wanted,
                           const std::stop_token& stop) {
  std::optional<std::int64_t> stated;
  try {
    stated = stated_length(dataset, index);
  } catch (...) {
    rethrow_for_sample(index);
  }
  if (stated) return *stated;
  if constexpr (std::same_as<D, const Dataset>) {
    return stored_length(dataset, index, wanted, stop);
  } else {
    return item_length(get_named(dataset, index, stop), wanted);
  }
}

}  // namespace detail
}  // namespace stoker
