#include <stoker/device/internal/fail.h>
#include <stoker/train/models.h>

#include <algorithm>
#include <array>

namespace stoker {
namespace {

bool suits_cnn(const Shape& input) { return input.rank() == 3 && input[1] >= 4 && input[2] >= 4; }

Sequential mlp(const Shape& input, std::int64_t classes, Random& random) {
  Sequential model;
  model.add<Flatten>();
  model.add<Linear>(input.count(), 256, random).add<ReLU>();
  model.add<Linear>(256, 128, random).add<ReLU>();
  model.add<Linear>(128, classes, random);
  return model;
}

Sequential cnn(const Shape& input, std::int64_t classes, Random& random) {
  if (!suits_cnn(input)) {
    fail("cnn takes images C x H x W of at least 4 x 4, and the samples are {}; try mlp", input);
  }
  Sequential model;
  for (const auto& [from, to] : {std::pair{input[0], 32}, {32, 64}}) {
    model.add<Conv2d>(from, to, random, Conv2dOptions{.size = 3, .padding = 1, .bias = false});
    model.add<BatchNorm>(to).add<ReLU>().add<MaxPool2d>(2);
  }
  model.add<Flatten>();
  model.add<Linear>(64 * (input[1] / 4) * (input[2] / 4), 128, random).add<ReLU>();
  model.add<Linear>(128, classes, random);
  return model;
}

struct Recipe {
  std::string_view name;
  Sequential (*make)(const Shape& input, std::int64_t classes, Random& random);
};

constexpr std::array<Recipe, 2> recipes{{{"mlp", mlp}, {"cnn", cnn}}};

}  // namespace

Sequential make_model(std::string_view name, const Shape& input, std::int64_t classes,
                      std::uint64_t seed) {
  const auto* recipe = std::ranges::find(recipes, name, &Recipe::name);
  if (recipe == recipes.end()) {
    fail("unknown model '{}'; the models are: {}", name, listed(model_names()));
  }
  if (classes < 1 || input.count() == 0) {
    fail("a model needs inputs and classes, and there are {} and {}", input, classes);
  }
  Random random(seed);
  return recipe->make(input, classes, random);
}

std::vector<std::string> model_names() {
  std::vector<std::string> names;
  names.reserve(recipes.size());
  for (const auto& recipe : recipes) names.emplace_back(recipe.name);
  return names;
}

std::string default_model(const Shape& input) { return suits_cnn(input) ? "cnn" : "mlp"; }

}  // namespace stoker
