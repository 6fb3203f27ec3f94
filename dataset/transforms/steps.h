#pragma once

#include <stoker/dataset/transforms/sample.h>

/// What each transform does to one sample, with that sample's draws for it.
namespace stoker {

// In geometry.cpp.
void apply(const Resize& step, Sample& sample, Random& random);
void apply(const MaxSide& step, Sample& sample, Random& random);
void apply(const CenterCrop& step, Sample& sample, Random& random);
void apply(const RandomCrop& step, Sample& sample, Random& random);
void apply(const PaddedCrop& step, Sample& sample, Random& random);
void apply(const RandomResizedCrop& step, Sample& sample, Random& random);
void apply(const Flip& step, Sample& sample, Random& random);
void apply(const VerticalFlip& step, Sample& sample, Random& random);
void apply(const Rotate& step, Sample& sample, Random& random);
void apply(const Affine& step, Sample& sample, Random& random);

// In appearance.cpp.
void apply(const Grayscale& step, Sample& sample, Random& random);
void apply(const RandomGrayscale& step, Sample& sample, Random& random);
void apply(const ColorJitter& step, Sample& sample, Random& random);
void apply(const RandomErasing& step, Sample& sample, Random& random);
void apply(const TrivialAugment& step, Sample& sample, Random& random);

inline void apply(const Normalize& step, Sample& sample, Random& /*random*/) {
  sample.normalize(step);
}
inline void apply(const ToType& step, Sample& sample, Random& /*random*/) {
  sample.deliver_image_as(step.dtype);
}
inline void apply(const CustomTransform& step, Sample& sample, Random& random) {
  sample.apply(step, random);
}

// These concern the batch.
inline void apply(const ChannelsLast& /*step*/, Sample& /*sample*/, Random& /*random*/) {}
inline void apply(const MixUp& /*step*/, Sample& /*sample*/, Random& /*random*/) {}
inline void apply(const CutMix& /*step*/, Sample& /*sample*/, Random& /*random*/) {}

/// The transforms from number `first` on, each with its own fork of the view's draws.
inline void apply_each(const Transforms& transforms, Sample& sample, Random random,
                       std::size_t first = 0) {
  for (auto i = first; i < transforms.size(); ++i) {
    Random draws = random.fork(i);
    std::visit([&](const auto& step) { stoker::apply(step, sample, draws); }, transforms[i]);
  }
}

inline double draw(Range range, Random& random) {
  return range.low + (double{range.high} - range.low) * random.uniform();
}

/// Two sides whose product is a share `scale` of the image's area, and whose quotient is drawn
/// evenly in its logarithm from `ratio`. They may not fit in the image.
std::pair<int, int> draw_sides(Size image, Range scale, Range ratio, Random& random);

/// A rectangle of this size anywhere in the image.
image::Rect draw_place(Size size, Size image, Random& random);

/// How often a rectangle is drawn before giving up.
inline constexpr int attempts = 10;

}  // namespace stoker
