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

class ReLU : public Module {
 public:
  Tensor forward(const Tensor& input) override;
};

/// With windows that touch and do not overlap.
class MaxPool2d : public Module {
 public:
  explicit MaxPool2d(Size2d window) : window_(window) {}
  Tensor forward(const Tensor& input) override { return max_pool2d(input, window_); }

 private:
  Size2d window_;
};

/// N x anything becomes N x features.
class Flatten : public Module {
 public:
  Tensor forward(const Tensor& input) override;
};

/// Layers, one after the other, named "0", "1" and so on.
class Sequential : public Module {
 public:
  template <std::derived_from<Module> Layer, class... Arguments>
  Sequential& add(Arguments&&... arguments) {
    add_module<Layer>(std::to_string(parts().size()), std::forward<Arguments>(arguments)...);
    return *this;
  }

  Tensor forward(const Tensor& input) override;
};

}  // namespace stoker
