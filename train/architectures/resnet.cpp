#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/architectures/blueprint.h>

#include <array>
#include <cmath>

namespace stoker::architectures {
namespace {

Conv2dOptions same_size(int size, int stride = 1) {
  return {.size = size, .stride = stride, .padding = size / 2, .bias = false};
}

/// A convolution with He's starting weights, and its norm.
BatchNorm& add_unit(Sequential& layers, const std::array<std::string, 2>& names, std::int64_t from,
                    std::int64_t to, const Conv2dOptions& options, Random& random) {
  const Tensor weight = layers.add_named<Conv2d>(names[0], from, to, random, options).weight;
  // From a variance of 1 / (3 inputs) to 2 / outputs.
  weight.detach() *= std::sqrt(6.0 * static_cast<double>(from) / static_cast<double>(to));
  return layers.add_named<BatchNorm>(names[1], to);
}

/// Two 3x3 convolutions, or a bottleneck of three that gives four times `width` channels.
class Block : public Module {
 public:
  Block(std::int64_t from, std::int64_t width, int stride, bool is_bottleneck, Random& random)
      : main_(add_module<Sequential>("")), shortcut_(add_module<Sequential>("downsample")) {
    const auto to = is_bottleneck ? 4 * width : width;
    const auto steps = is_bottleneck ? std::vector{same_size(1), same_size(3, stride), same_size(1)}
                                     : std::vector{same_size(3, stride), same_size(3)};
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const bool is_last = i + 1 == steps.size();
      const auto number = std::to_string(i + 1);
      auto& norm = add_unit(main_, {"conv" + number, "bn" + number}, i == 0 ? from : width,
                            is_last ? to : width, steps[i], random);
      if (is_last) {
        norm.weights.gamma.detach().fill(0);  // So that the block starts as the identity.
      } else {
        main_.add<ReLU>();
      }
    }
    if (stride != 1 || from != to)
      add_unit(shortcut_, {"0", "1"}, from, to, same_size(1, stride), random);
  }

  Tensor forward(const Tensor& input) override {
    const Tensor change = main_(input);
    return relu(change + shortcut_(input));
  }

 private:
  Sequential& main_;
  Sequential& shortcut_;
};

Sequential resnet(Blueprint& plan, const std::array<int, 4>& depths, bool has_bottlenecks) {
  Sequential model;
  std::int64_t channels = 64;
  add_unit(model, {"conv1", "bn1"}, plan.input[0], channels, same_size(7, 2), plan.random);
  model.add<ReLU>().add<MaxPool2d>(3, SlideOptions{.stride = 2, .padding = 1});
  for (int stage = 0; stage < 4; ++stage) {
    auto& blocks = model.add_named<Sequential>("layer" + std::to_string(stage + 1));
    const std::int64_t width = 64L << stage;
    for (int i = 0; i < depths.at(stage); ++i) {
      blocks.add<Block>(channels, width, stage > 0 && i == 0 ? 2 : 1, has_bottlenecks, plan.random);
      channels = has_bottlenecks ? 4 * width : width;
    }
  }
  model.add<GlobalAveragePool>();
  plan.add_dropout(model);
  model.add_named<Linear>("fc", channels, plan.classes, plan.random);
  return model;
}

}  // namespace

Sequential resnet18(Blueprint& plan) { return resnet(plan, {2, 2, 2, 2}, false); }

Sequential resnet50(Blueprint& plan) { return resnet(plan, {3, 4, 6, 3}, true); }

// David Page's layout.
Sequential resnet9(Blueprint& plan) {
  const auto add_layer = [&](Sequential& layers, std::int64_t from, std::int64_t to) {
    layers.add<Conv2d>(from, to, plan.random, same_size(3)).add<BatchNorm>(to).add<ReLU>();
  };
  Sequential model;
  add_layer(model, plan.input[0], 64);
  for (const std::int64_t channels : {128, 256, 512}) {
    add_layer(model, channels / 2, channels);
    model.add<MaxPool2d>(2);
    if (channels == 256) continue;
    Residual block;
    add_layer(block, channels, channels);
    add_layer(block, channels, channels);
    model.add<Residual>(std::move(block));
  }
  // The maxima are large, and would make the first steps so.
  model.add<Apply>([](const Tensor& x) { return max(x.permute({0, 2, 3, 1}), {1, 2}) / 8; });
  plan.add_dropout(model);
  model.add<Linear>(512, plan.classes, plan.random);
  return model;
}

}  // namespace stoker::architectures
