#pragma once

#include <stoker/dataset/pixels/pixels.h>

/// Changes of colour, in place, on planar images with no gaps. Floats run from 0 to 1. Images are
/// grey, RGB, or RGBA, whose alpha stays as it is; any other channels count as greys.
namespace stoker::image {

/// One channel in scratch, from RGB of any layout, with the weights of ITU-R BT.601.
Pixels to_grey(const Pixels& rgb);

// A factor of 1 changes nothing. One of 0 gives black, the mean grey, each pixel's grey, or a blur.
void adjust_brightness(const Pixels& image, float factor);
void adjust_contrast(const Pixels& image, float factor);
void adjust_saturation(const Pixels& image, float factor);
void adjust_sharpness(const Pixels& image, float factor);
/// `turn` is a share of the colour circle.
void adjust_hue(const Pixels& image, float turn);

/// Keeps 2^bits levels.
void posterize(const Pixels& image, int bits);
/// Inverts the values from this share of white up.
void solarize(const Pixels& image, float threshold);
/// Stretches each channel to reach black and white.
void autocontrast(const Pixels& image);
/// Evens out each channel's histogram of 256 levels.
void equalize(const Pixels& image);

}  // namespace stoker::image
