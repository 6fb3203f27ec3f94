#pragma once

#include <stoker/dataset/transform.h>

#include <algorithm>

/// What can be told about a list of transforms without running it.
namespace stoker {

template <class... Kinds>
bool is_one_of(const Transform& transform) {
  return (std::holds_alternative<Kinds>(transform) || ...);
}

template <class... Kinds>
bool has_any(const Transforms& transforms) {
  return std::ranges::any_of(transforms, is_one_of<Kinds...>);
}

/// Whether its arguments are in range.
bool is_valid(const Transform& transform);
/// Throws an error that shows how it is written.
[[noreturn]] void refuse_arguments(const Transform& transform);
/// Throws if a transform is not valid, or their order makes no sense.
void check_transforms(const Transforms& transforms);

/// Whether every image comes out in one size.
bool fixes_size(const Transforms& transforms);

/// The height and width that an image is resized to.
Size resized(const Resize& resize, Size image);
Size resized(const MaxSide& limit, Size image);

/// By how much an image of this size may be shrunk while it is decoded: 1, 2, 4 or 8. No random
/// draw has a say, so that a cache can hold the one version that every epoch uses.
int allowed_shrink(const Transforms& transforms, Size image);

}  // namespace stoker
