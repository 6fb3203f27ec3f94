#pragma once

#include <stoker/dataset/transform.h>

#include <optional>

namespace stoker {

/// Throws unless the statistics are finite and pair up, with positive deviations.
void check_statistics(const Normalize& normalize);

/// A `Normalize` fitted to a dataset's images, as x * scale + shift for each channel. That is one
/// rounding, so the host and every device give the same bits.
class Normalizer {
 public:
  Normalizer(const Normalize& normalize, Field field);
  /// Nothing if there are no transforms.
  static std::optional<Normalizer> of(const Transforms& transforms, const Dataset& dataset);

  const Field& field() const { return field_; }
  /// Normalises one sample.
  void apply(const std::byte* sample, float* result) const;
  /// A function that normalises batches on `device`.
  std::function<Tensor(const Tensor&)> on(Device device) const;

 private:
  Field field_;
  std::int64_t channel_size_;
  std::vector<float> scale_;
  std::vector<float> shift_;
};

}  // namespace stoker
