#pragma once

#include <stoker/train/loss.h>
#include <stoker/train/module.h>

#include <functional>
#include <string>

namespace stoker {

/// What a model made of a batch.
struct Outcome {
  Tensor loss;         // The mean over the batch.
  Tensor output = {};  // To be compared with the target; without it, there is only the loss.
};

/// What a model is asked to learn.
struct Task {
  enum class Kind : std::uint8_t {
    /// `Classes` for integer targets and several outputs, `Values` for float targets in the
    /// output's shape, and else `Other`.
    Automatic,
    Classes,  // A single output is the logit of class 1.
    Values,
    Other,
  };

  /// The model gets this field as float32, unless it is int32 or int64.
  std::string input = "image";
  std::string target = "label";
  /// The mean over the batch.
  std::function<Tensor(const Tensor& output, const Tensor& target)> loss = cross_entropy;
  /// If it is another, such as `loss` without smoothing.
  std::function<Tensor(const Tensor& output, const Tensor& target)> validation_loss = {};
  /// Your own step, in place of `input` and `loss`. It gets every tensor of the batch.
  std::function<Outcome(Module& model, const Record& batch)> step = {};

  // The rest are for the metrics.
  Kind kind = Kind::Automatic;
  std::int64_t top_k = 5;
  /// Values are reported as `value * scale + offset`.
  double scale = 1;
  double offset = 0;
};

}  // namespace stoker
