#pragma once

#include <stoker/device/internal/call.h>
#include <stoker/device/kernels/convert.h>

namespace stoker::kernels {

/// The operands of a `GatherCrops`, for stored pixels of type `T`.
template <class T>
class Crops {
 public:
  Crops(const primitive::GatherCrops& op, const Call& call)
      : images_(call.input<T>(0)),
        frames_(call.input<primitive::Frame>(2)),
        scale_(call.input(3)),
        shift_(call.input(4)),
        result_(call.output<void>(0)),
        channels_last_(op.channels_last),
        level_step_(scale_ != nullptr && call.input_shape(3)[0] > 1 ? 1 : 0),
        views_(call.input_shape(2)[1]),
        channels_(static_cast<int>(call.input_shape(0)[1])),
        height_(static_cast<int>(call.input_shape(0)[2])),
        width_(static_cast<int>(call.input_shape(0)[3])),
        rows_(static_cast<int>(call.output_shape(0)[channels_last_ ? 2 : 3])),
        columns_(static_cast<int>(call.output_shape(0)[channels_last_ ? 3 : 4])) {}

  /// The elements of one crop.
  STOKER_SHARED int size() const { return channels_ * rows_ * columns_; }
  /// Which of the indices a crop belongs to.
  STOKER_SHARED std::int64_t sample_of(std::int64_t crop) const { return crop / views_; }

  /// Writes one element of a crop, from the stored image `index`.
  STOKER_SHARED void copy(std::int64_t crop, int element, std::int64_t index) const {
    const int channel = channels_last_ ? element % channels_ : element / (rows_ * columns_);
    const int pixel = channels_last_ ? element / channels_ : element % (rows_ * columns_);
    const auto y = place(frames_[2 * crop], pixel / columns_, height_);
    const auto x = place(frames_[2 * crop + 1], pixel % columns_, width_);
    const T value =
        y < 0 || x < 0 ? T{} : images_[((index * channels_ + channel) * height_ + y) * width_ + x];
    const auto at = crop * size() + element;
    if (scale_ == nullptr) {
      static_cast<T*>(result_)[at] = value;
    } else {
      const int level = channel * level_step_;
      static_cast<float*>(result_)[at] = fmaf(convert<float>(value), scale_[level], shift_[level]);
    }
  }

 private:
  /// Negative in the padding.
  STOKER_SHARED static std::int64_t place(const primitive::Frame& frame, int i, int length) {
    const auto source = frame.start + std::int64_t{i} * frame.step;
    return i >= frame.begin && i < frame.end && source < length ? source : -1;
  }

  const T* images_;
  const primitive::Frame* frames_;
  const float* scale_;
  const float* shift_;
  void* result_;
  bool channels_last_;
  int level_step_;
  std::int64_t views_;
  int channels_, height_, width_, rows_, columns_;
};

}  // namespace stoker::kernels
