#pragma once

#include <stoker/dataset/batch_plan.h>
#include <stoker/dataset/sequences.h>

namespace stoker {

/// Pads or packs the sequences of a batch. `samples` has one field's tensor for each of the plan's.
class Padder {
 public:
  /// Throws if the settings do not fit these fields.
  Padder(Sequences settings, const std::vector<Field>& fields, std::int64_t batch_size);

  bool pads(std::string_view name) const;
  /// Appends what `describe` adds for each of these that is a sequence.
  void list_added_fields(std::vector<Field>& fields) const;
  /// Throws if a sample's field does not have the length that the plan counted on.
  void check_length(const detail::BatchPlan& plan, std::int64_t row, std::string_view name,
                    std::int64_t length) const;

  Tensor pad(std::string_view name, std::span<const Tensor> samples,
             const detail::BatchPlan& plan) const;
  /// Adds the field's lengths and its mask; when packing, also the segments of the first field.
  void describe(const std::string& name, std::span<const Tensor> samples,
                const detail::BatchPlan& plan, Record& batch) const;

 private:
  struct Arrangement;

  Arrangement arrange(std::span<const Tensor> samples, const detail::BatchPlan& plan) const;
  bool has_segments(std::string_view name) const {
    return settings_.pack_length > 0 && name == settings_.fields[0].name;
  }

  Sequences settings_;
  std::int64_t batch_size_;
  Record paddings_;  // One element each, in the field's type.
};

}  // namespace stoker
