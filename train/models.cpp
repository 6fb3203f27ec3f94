#include <stoker/device/internal/fail.h>
#include <stoker/train/architectures/blueprint.h>

#include <algorithm>
#include <array>

namespace stoker {
namespace {

using architectures::Blueprint;

bool has_sides_of(const Shape& input, std::int64_t least) {
  return input.rank() == 3 && input[1] >= least && input[2] >= least;
}

Sequential mlp(Blueprint& plan) {
  Sequential model;
  model.add<Flatten>();
  model.add<Linear>(plan.input.count(), 256, plan.random).add<ReLU>();
  model.add<Linear>(256, 128, plan.random).add<ReLU>();
  plan.add_dropout(model);
  model.add<Linear>(128, plan.classes, plan.random);
  return model;
}

Sequential cnn(Blueprint& plan) {
  Sequential model;
  for (const auto& [from, to] : {std::pair{plan.input[0], 32}, {32, 64}}) {
    model.add<Conv2d>(from, to, plan.random, Conv2dOptions{.size = 3, .padding = 1, .bias = false});
    model.add<BatchNorm>(to).add<ReLU>().add<MaxPool2d>(2);
  }
  model.add<Flatten>();
  model.add<Linear>(64 * (plan.input[1] / 4) * (plan.input[2] / 4), 128, plan.random).add<ReLU>();
  plan.add_dropout(model);
  model.add<Linear>(128, plan.classes, plan.random);
  return model;
}

struct Architecture {
  std::string_view name;
  Sequential (*make)(Blueprint& plan);
  std::int64_t least_side = 0;  // If it takes images.
};

constexpr std::array<Architecture, 6> built_in{{{"mlp", mlp},
                                                {"cnn", cnn, 4},
                                                {"resnet9", architectures::resnet9, 8},
                                                {"resnet18", architectures::resnet18, 1},
                                                {"resnet50", architectures::resnet50, 1},
                                                {"gpt", architectures::gpt}}};

}  // namespace

Sequential make_model(std::string_view name, const Shape& input, std::int64_t classes,
                      std::uint64_t seed, const ModelOptions& options) {
  const auto* model = std::ranges::find(built_in, name, &Architecture::name);
  if (model == built_in.end()) {
    fail("unknown model '{}'; the models are: {}", name, listed(model_names()));
  }
  if (classes < 1 || input.count() == 0) {
    fail("a model needs inputs and classes, and there are {} and {}", input, classes);
  }
  if (model->least_side > 0 && !has_sides_of(input, model->least_side)) {
    fail("{0} takes images C x H x W of at least {1} x {1}, and the samples are {2}; try mlp", name,
         model->least_side, input);
  }
  Blueprint plan{input, classes, Random(seed), options};
  return model->make(plan);
}

std::vector<std::string> model_names() {
  std::vector<std::string> names;
  names.reserve(built_in.size());
  for (const auto& model : built_in) names.emplace_back(model.name);
  return names;
}

std::string default_model(const Shape& input) {
  if (has_sides_of(input, 32) && input[0] >= 3) return "resnet9";
  return has_sides_of(input, 4) ? "cnn" : "mlp";
}

}  // namespace stoker
