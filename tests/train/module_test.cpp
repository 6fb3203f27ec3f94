#include <stoker/stoker.h>

#include "support/support.h"

namespace stoker::test {
namespace {

std::int64_t parameter_count(const Module& model) {
  std::int64_t count = 0;
  for (const auto& parameter : model.parameters()) count += parameter.count();
  return count;
}

TEST_CASE("the models are sized from the data") {
  CHECK(parameter_count(make_model("mlp", {1, 28, 28}, 10)) == 785 * 256 + 257 * 128 + 129 * 10);
  CHECK(parameter_count(make_model("cnn", {1, 28, 28}, 10)) ==
        9 * 32 + 9 * 32 * 64 + 2 * (32 + 64) + 3137 * 128 + 129 * 10);
  CHECK(make_model("cnn", {3, 9, 14}, 7)(zeros({2, 3, 9, 14})).shape() == Shape{2, 7});
  CHECK(make_model("mlp", {}, 2)(zeros({5})).shape() == Shape{5, 2});
  CHECK_ERROR(make_model("cnn", {784}, 10), "the samples are [784]; try mlp");
  CHECK_ERROR(make_model("vit", {784}, 10), "unknown model 'vit'; the models are: mlp, cnn");
}

TEST_CASE("weights go through safetensors to another model and device") {
  const TemporaryFolder folder;
  Random random(1);
  const Tensor images = normal({4, 2, 8, 8}, random);
  Sequential first = make_model("cnn", {2, 8, 8}, 3, 1);
  first(images);  // Moves the running statistics.
  save_safetensors(folder.path() / "weights", first.state());

  Sequential second = make_model("cnn", {2, 8, 8}, 3, 2);
  second.to(device());
  second.load_state(load_safetensors(folder.path() / "weights"));
  first.set_training(false);
  second.set_training(false);
  CHECK(difference(second(images.to(device())), first(images)) < 1e-5);
}

TEST_CASE("weights that do not fit are named, and change nothing") {
  Sequential model = make_model("mlp", {4}, 3, 1);
  const auto before = model.state()["1.weight"].to_vector();
  CHECK_ERROR(model.load_state(make_model("mlp", {4}, 5, 2).state()),
              "'5.weight' is [5, 128], and the model needs [3, 128]");
  CHECK_ERROR(model.load_state({}), "no '1.weight'");
  Record extra = make_model("mlp", {4}, 3, 2).state();
  extra.add("head", zeros({1}));
  CHECK_ERROR(model.load_state(extra), "'head', which the model does not");
  CHECK(model.state()["1.weight"].to_vector() == before);
}

TEST_CASE("batch norm's running variance is the unbiased one") {
  BatchNorm norm(1);
  norm.to(device());
  norm(Tensor::from({1.0F, 2.0F, 6.0F}, {3, 1}).to(device()));
  CHECK(norm.weights.running_mean.item() == doctest::Approx(0.3));
  CHECK(norm.weights.running_variance.item() == doctest::Approx(0.9 + 0.1 * 7));
  CHECK_ERROR(norm(ones({1, 1}, DType::Float32, device())), "one value a channel");
}

TEST_CASE("cross-entropy survives large logits, and names a bad label") {
  const Tensor logits = Tensor::from({1000.0F, 0.0F, -INFINITY}, {1, 3}).to(device());
  const auto loss = [&](int label) {
    return cross_entropy(logits, full({1}, label, DType::UInt8, device())).item();
  };
  CHECK(loss(0) == 0);
  CHECK(loss(1) == 1000);
  CHECK_ERROR(loss(3), "the label 3 is not one of the model's 3 classes");
  CHECK_ERROR(cross_entropy(logits, logits[0]), "integer labels [N]");
  const Tensor scores = Tensor::from({0.F, std::log(3.F)}, {1, 2});
  CHECK(cross_entropy(scores, Tensor::from({0.25F, 0.75F}, {1, 2})).item() ==
        doctest::Approx(0.25 * std::log(4) + 0.75 * std::log(4.0 / 3)));
}

}  // namespace
}  // namespace stoker::test
