#include "support/support.h"

namespace stoker::test {
namespace {

Record transformed(const Record& sample, const Transforms& transforms, std::uint64_t seed = 0) {
  Record columns;
  for (const auto& [name, value] : sample) columns.add(name, value.unsqueeze(0));
  return get_transformed(from_tensors(columns), 0, transforms, Random(seed));
}

TEST_CASE("transforms are spelled as they are parsed") {
  for (const char* text :
       {"resize=256,center_crop=224", "resize=64:32:bicubic,max_side=9:nearest,random_crop=3:4",
        "padded_crop=32,padded_crop=32:2", "padded_crop=32:16:4",
        "random_resized_crop=224:0.35:1,random_resized_crop=8:9,random_resized_crop=8:9:0.5:1:1:2",
        "flip,vertical_flip=1,rotate=30,rotate=0:90:bilinear,affine=10:0.1:0.9:1.1:5",
        "grayscale=3,random_grayscale,color_jitter=0.4:0:0:0.1",
        "trivial_augment,normalize=0.5:0.25,random_erasing=0.25,float16,channels_last",
        "mixup=0.2,cutmix"}) {
    CHECK(to_string(parse_transforms(text)) == text);
  }
  CHECK(parse_transforms(" random_resized_crop = 224 , flip,") ==
        Transforms{RandomResizedCrop{224}, Flip{}});
  CHECK(parse_transforms("padded_crop=32:2,rotate=5") ==
        Transforms{PaddedCrop{32, 2}, Rotate{{-5, 5}}});
  for (const char* text : {"resize", "resize=1:2:3", "resize=1.5", "resize=8:0", "flip=2",
                           "rotate=5:bicubic", "grayscale=2", "random_resized_crop=8:0:1",
                           "color_jitter=0:0:0:0.6", "mixup=0", "float16=1", "affine=nan"}) {
    CHECK_ERROR(parse_transforms(text), "is wrong; write");
  }
  CHECK_ERROR(parse_transforms("normalize,color_jitter=0.1"), "put it before normalize");
  CHECK_ERROR(parse_transforms("mixup,flip"), "put 'flip' before them");
  CHECK_ERROR(transformed({{"image", zeros({1, 2, 2})}}, {Resize{-1}}), "'resize=-1' is wrong");
  CHECK(to_string(without_augmentation(
            parse_transforms("random_resized_crop=224,flip,trivial_augment,normalize,mixup"))) ==
        "resize=256,center_crop=224,normalize");
}

Transform random_step(Random& random) {
  const Size size(1 + static_cast<int>(random.below(40)), 1 + static_cast<int>(random.below(40)));
  const Transforms steps{Resize{size},
                         Resize{size.height, Interpolation::Bicubic},
                         CenterCrop{size},
                         PaddedCrop{size, 20},
                         RandomResizedCrop{size},
                         Flip{},
                         VerticalFlip{},
                         Rotate{40},
                         RandomErasing{},
                         Grayscale{3},
                         ToType{}};
  return steps[random.below(std::ssize(steps))];
}

TEST_CASE("fused steps give what they give one at a time") {
  Random random(2);
  const Transform barrier = [](Record& /*sample*/, Random& /*random*/) {};
  for (int trial = 0; trial < 600; ++trial) {
    const Shape shape{3, 8 + random.below(40), 8 + random.below(40)};
    const DType dtype = std::array{DType::UInt8, DType::UInt16, DType::Float32}[trial % 3];
    const Record sample{{"image", uniform(shape, 0, 255, random).to(dtype)},
                        {"mask", uniform(shape.part(1, 3), 0, 9, random).to(DType::UInt8)}};
    Transforms fused;
    Transforms apart;
    for (auto count = 1 + random.below(4), normalize_at = random.below(8); count > 0; --count) {
      const Transform step = count == normalize_at ? Normalize{} : random_step(random);
      fused.insert(fused.end(),
                   {step, Flip{0}});  // So that each step keeps its place, and its draws.
      apart.insert(apart.end(), {step, barrier});
    }
    CAPTURE(to_string(fused));
    const Record ours = transformed(sample, fused, trial);
    const Record expected = transformed(sample, apart, trial);
    // Summed in the other direction after a flip, a half may round the other way.
    REQUIRE(difference(ours["image"], expected["image"]) < 0.02);
    REQUIRE(ours["mask"].to_vector() == expected["mask"].to_vector());
  }
}

TEST_CASE("boxes and keypoints stay on what they mark") {
  const Tensor image = zeros({1, 90, 120}, DType::UInt8);
  image.slice(1, 36, 48).slice(2, 50, 70).fill(255);
  const Record sample{{"image", image},
                      {"mask", image[0]},
                      {"boxes", Tensor::from({50.F, 36.F, 70.F, 48.F}, {1, 4})},
                      {"keypoints", Tensor::from({60.F, 42.F, 2.F}, {1, 3})}};
  const Transforms steps = parse_transforms(
      "padded_crop=90:120:9,flip,vertical_flip,affine=180:0.1:0.8:1.2:10,resize=100:150");
  for (int seed = 0; seed < 50; ++seed) {
    const Record moved = transformed(sample, steps, seed);
    const Floats box = moved["boxes"].to_vector();
    const Floats point = moved["keypoints"].to_vector();
    for (const int axis : {0, 1}) {
      const Floats covered = max(moved["mask"].to(DType::Float32), {axis}).to_vector();
      const auto low = static_cast<float>(std::ranges::find(covered, 255) - covered.begin());
      const auto high =
          static_cast<float>(covered.rend() - std::find(covered.rbegin(), covered.rend(), 255));
      CHECK(std::abs(box[axis] - low) < 2.5);
      CHECK(std::abs(box[axis + 2] - high) < 2.5);
      CHECK(std::abs(point[axis] - (low + high) / 2) < 3);
    }
    CHECK(point[2] == 2);
  }
  CHECK_ERROR(transformed({{"image", image}, {"boxes", arange(4)}}, {Flip{1}}), "must be float32");
}

TEST_CASE("masks keep their type, and channels must come first") {
  const Tensor image = zeros({3, 2, 2}, DType::UInt8);
  const Tensor classes = Tensor::from<std::int64_t>({-100, 0, 70'000, 1}, {2, 2});
  const Tensor moved =
      transformed({{"image", image}, {"mask", classes}}, {Flip{1}, Resize{{2, 4}}})["mask"];
  CHECK(moved.dtype() == DType::Int64);
  CHECK(moved.to_vector() == Floats{0, 0, -100, -100, 1, 1, 70'000, 70'000});
  CHECK(transformed({{"image", image}, {"mask", classes > 0}}, {VerticalFlip{1}})["mask"]
            .to_vector() == Floats{1, 1, 0, 0});
  CHECK_ERROR(transformed({{"image", zeros({40, 50, 3})}}, {Resize{8}}), "put the channels first");
  CHECK(to_string(without_augmentation({RandomResizedCrop{{28, 112}}})) ==
        "resize=32:128,center_crop=28:112");
}

TEST_CASE("your own transform gets the whole sample, and may add to it") {
  const auto measure = [](Record& sample, Random& /*random*/) {
    sample.add("width", Tensor::from({sample["image"].size(2)}));
    sample["image"] = sample["image"].to(DType::Float32) + 1;
  };
  const Tensor image = arange(6, DType::UInt8).reshape({1, 2, 3});
  const Record result = transformed({{"image", image}}, {CenterCrop{{2, 5}}, measure, Flip{1}});
  CHECK(result["image"].to_vector() == Floats{1, 3, 2, 1, 1, 1, 6, 5, 4, 1});
  CHECK(result["width"].item() == 5);
  CHECK_ERROR(transformed({{"image", image}}, {RandomCrop{3}}), "put a resize before the crop");
  CHECK_ERROR(transformed({{"image", arange(3)}}, {Flip{1}}), "transforms take C x H x W");
}

}  // namespace
}  // namespace stoker::test
