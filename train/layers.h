#pragma once

#include <stoker/tensor/batch_norm.h>
#include <stoker/tensor/convolution.h>
#include <stoker/tensor/random.h>
#include <stoker/train/module.h>

/// Layers whose weights have PyTorch's names, shapes and starting distributions.
namespace stoker {

class Linear : public Module {
 public:
  Linear(std::int64_t inputs, std::int64_t outputs, Random& random, bool with_bias = true);
  Tensor forward(const Tensor& input) override;

  Tensor weight;  // [outputs, inputs]
  Tensor bias;
};

struct Conv2dOptions {
  Size2d size = 3;
  Size2d stride = 1;
  Size2d padding = 0;
  bool bias = true;
};

class Conv2d : public Module {
 public:
  Conv2d(std::int64_t inputs, std::int64_t outputs, Random& random,
         const Conv2dOptions& options = {});
  Tensor forward(const Tensor& input) override;

  Tensor weight;  // [outputs, inputs, height, width]
  Tensor bias;

 private:
  SlideOptions slide_;
};

/// For N x C and for N x C x H x W.
class BatchNorm : public Module {
 public:
  explicit BatchNorm(std::int64_t channels);
  Tensor forward(const Tensor& input) override;

  BatchNormWeights weights;
};

/// Standardises along the last axis.
class LayerNorm : public Module {
 public:
  explicit LayerNorm(std::int64_t width, bool with_bias = true);
  Tensor forward(const Tensor& input) override;

  Tensor weight;
  Tensor bias;
};

/// A row of weights for each integer.
class Embedding : public Module {
 public:
  Embedding(std::int64_t count, std::int64_t width, Random& random);
  Tensor forward(const Tensor& input) override;

  Tensor weight;
};

/// It does nothing in evaluation mode.
class Dropout : public Module {
 public:
  Dropout(double probability, Random& random);
  Tensor forward(const Tensor& input) override;

 private:
  double probability_;
  Tensor generator_;
};

/// A function with no weights, such as `gelu`.
class Apply : public Module {
 public:
  explicit Apply(Tensor (*function)(const Tensor&)) : function_(function) {}
  Tensor forward(const Tensor& input) override { return function_(input); }

 private:
  Tensor (*function_)(const Tensor&);
};

class ReLU : public Module {
 public:
  Tensor forward(const Tensor& input) override;
};

class MaxPool2d : public Module {
 public:
  /// With windows that touch and do not overlap.
  explicit MaxPool2d(Size2d window) : MaxPool2d(window, {.stride = window}) {}
  MaxPool2d(Size2d window, const SlideOptions& slide) : window_(window), slide_(slide) {}
  Tensor forward(const Tensor& input) override { return max_pool2d(input, window_, slide_); }

 private:
  Size2d window_;
  SlideOptions slide_;
};

/// N x C x H x W becomes each channel's mean, N x C.
class GlobalAveragePool : public Module {
 public:
  Tensor forward(const Tensor& input) override;
};

/// N x anything becomes N x features.
class Flatten : public Module {
 public:
  Tensor forward(const Tensor& input) override;
};

/// Layers, one after the other.
class Sequential : public Module {
 public:
  /// These are named "0", "1" and so on.
  template <std::derived_from<Module> Layer, class... Arguments>
  Sequential& add(Arguments&&... arguments) {
    add_named<Layer>(std::to_string(numbered_++), std::forward<Arguments>(arguments)...);
    return *this;
  }
  /// Gives the new layer.
  template <std::derived_from<Module> Layer, class... Arguments>
  Layer& add_named(std::string name, Arguments&&... arguments) {
    return add_module<Layer>(std::move(name), std::forward<Arguments>(arguments)...);
  }

  Tensor forward(const Tensor& input) override;

  /// The name of the last layer with weights; those before it are the body. It is empty if there is
  /// no body.
  std::string head_name() const;
  /// Keeps the body's weights and statistics as they are. Do it before making an optimizer.
  void freeze_body();

 private:
  int numbered_ = 0;
};

/// Adds its input to what its layers make of it.
class Residual : public Sequential {
 public:
  Tensor forward(const Tensor& input) override;
};

}  // namespace stoker
