#pragma once

#include <stoker/dataset/pixels/resample.h>
#include <stoker/tensor/internal/rows.h>

namespace stoker {

/// A `Normalize` fitted to images of one type and number of channels, as x * scale + shift for
/// each. That is one rounding, so the host and every device give the same bits.
class Normalizer {
 public:
  /// `field` is C x H x W. Anything else counts as one channel.
  Normalizer(const Normalize& normalize, const Field& field);

  /// In scratch.
  static image::Levels levels(const Normalize& normalize, DType dtype, int channels);

  /// Normalises one sample of the field.
  void apply(const std::byte* sample, float* result) const;
  /// In shapes that broadcast over batches.
  detail::ChannelLevels levels_on(Device device) const;

 private:
  Field field_;
  std::int64_t channel_size_ = 0;
  std::vector<float> scale_;
  std::vector<float> shift_;
};

}  // namespace stoker
