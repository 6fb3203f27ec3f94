#pragma once

#include <stoker/dataset/transform.h>
#include <stoker/device/primitives.h>

namespace stoker::image {

/// How each output along one axis is made from `count` neighbouring inputs.
struct Taps {
  int count = 1;
  int begin = 0;  // The inputs that are read at all.
  int end = 0;
  const int* first = nullptr;      // For each output, counted from `begin`.
  const float* weights = nullptr;  // `count` for each output. They are all 0 in padding.
};

/// Crops, flips and one resize along one axis of an image, folded into a single mapping.
class Axis {
 public:
  explicit Axis(int length) : window_{0, 1, length}, output_{0, 1, length}, shown_end_(length) {}

  int size() const { return output_.length; }
  /// Whether the output is the input, unchanged.
  bool is_identity(int input_length) const;

  /// What lies outside the present size becomes padding.
  void crop(int start, int length);
  void flip();
  /// False after a resize or padding: those must be carried out first.
  bool can_resize() const { return resized_ == 0 && !is_padded(); }
  void resize(int length, Interpolation interpolation);

  /// Its start and step hold only if the axis was never resized.
  primitive::Frame frame() const { return {output_.start, output_.step, shown_begin_, shown_end_}; }

  /// In scratch, for an input that was decoded at 1 / `shrink` of its size.
  Taps taps(int shrink = 1) const;

 private:
  /// Place i stands for `start + i * step` in what came before.
  struct Run {
    int start;
    int step;
    int length;

    int at(int i) const { return start + i * step; }
  };

  bool is_padded() const { return shown_begin_ > 0 || shown_end_ < size(); }

  Run window_;       // The part of the input that is resized.
  int resized_ = 0;  // Its length then, or 0 if it keeps its own.
  Interpolation interpolation_ = Interpolation::Nearest;
  Run output_;
  int shown_begin_ = 0;  // The outputs that are no padding.
  int shown_end_;
};

}  // namespace stoker::image
