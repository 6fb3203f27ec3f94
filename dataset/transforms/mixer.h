#pragma once

#include <stoker/dataset/transform.h>

namespace stoker {

/// Carries out a list's `MixUp` and `CutMix`.
class Mixer {
 public:
  /// `fields` are those of a transformed sample. Throws if they cannot be mixed.
  Mixer(const Transforms& transforms, const std::vector<Field>& fields, std::int64_t classes);

  /// What `label` becomes.
  Field label() const { return {"label", DType::Float32, {classes_}}; }

  /// `images` are on the CPU, dense, and change in place. `shares` gets N x classes.
  void mix(const Tensor& images, std::span<const std::int64_t> labels, float* shares,
           Random random) const;

 private:
  Transforms choices_;
  std::int64_t classes_;
};

}  // namespace stoker
