#include "fixtures.h"

namespace stoker::test {
namespace {

using Strings = std::vector<std::string>;

void check_is_sample_set(const Dataset& dataset, std::int64_t size) {
  REQUIRE(dataset.size() == size);
  CHECK(dataset.fields() ==
        std::vector<Field>{{"image", DType::UInt8, {1, 2, 3}}, {"label", DType::Int64, {}}});
  CHECK(dataset.classes() == Strings{"0", "1", "2"});
  CHECK(dataset.get(2)["image"].to_vector() == Floats{12, 13, 14, 15, 16, 17});
  CHECK(dataset.get(2)["label"].item() == 2);
}

TEST_CASE("IDX folders open alike however they were saved") {
  struct Style {
    const char* train;
    const char* test;
    const char* images;
    const char* labels;
    bool gzip;
  };
  for (const auto& style :
       {Style{"train-", "t10k-", "images-idx3-ubyte", "labels-idx1-ubyte", false},
        {"train-", "t10k-", "images-idx3-ubyte.gz", "labels-idx1-ubyte.gz", true},
        {"train-", "t10k-", "images-idx3-ubyte.gz", "labels-idx1-ubyte", false},
        {"train-", "t10k-", "images.idx3-ubyte", "labels.idx1-ubyte", true},
        {"raw/train-", "raw/t10k-", "images-idx3-ubyte", "labels-idx1-ubyte", false},
        {"emnist-a-train-", "emnist-a-test-", "images-idx3-ubyte", "labels-idx1-ubyte", false},
        {"training/", "testing/", "Images.idx", "Labels.idx", false}}) {
    INFO(std::string(style.train), std::string(style.images));
    const TemporaryFolder folder;
    const auto packed = [&](const std::string& bytes) {
      return style.gzip ? gzipped(bytes) : bytes;
    };
    for (const auto& [prefix, count] :
         {std::pair<std::string, int>{style.train, 7}, {style.test, 4}}) {
      folder.write(prefix + style.images, packed(idx_images(count)));
      folder.write(prefix + style.labels, packed(idx_labels(count)));
    }
    folder.write("._train-images-idx3-ubyte", "from macOS");
    folder.write(std::string(style.train) + style.images + ".md5", "a checksum");
    folder.write(std::string(style.test) + style.labels + ":Zone.Identifier", "from Windows");
    folder.write("extra-images-idx3-ubyte", idx_images(2));
    folder.write("sample-images.png", "a picture of the data");
    CHECK(list_splits(folder.path()) == Strings{"train", "test"});
    check_is_sample_set(open(folder.path()), 7);
    check_is_sample_set(open(folder.path(), {.split = "test"}), 4);
    check_is_sample_set(open(folder.path() / (std::string(style.test) + style.images)), 4);
  }
}

TEST_CASE("a plain IDX file and its gzipped twin are one set") {
  const TemporaryFolder folder;
  folder.write("train-images-idx3-ubyte", idx_images(5));
  folder.write("train-images-idx3-ubyte.gz", gzipped(idx_images(5)));
  folder.write("train-labels-idx1-ubyte.gz", gzipped(idx_labels(5)));
  check_is_sample_set(open(folder.path()), 5);
  folder.write("other-train-images-idx3-ubyte", idx_images(5));
  CHECK_ERROR(open(folder.path()), "are different sets of images");
}

TEST_CASE("IDX values are big-endian, and colour comes first") {
  const TemporaryFolder folder;
  const auto first = [&](const std::string& content) {
    return open(folder.write("data", content)).get(0)["image"];
  };
  CHECK(first(idx({1, 2}, {1, 2, '\xff', '\xfe'}, 0x0b)).to_vector() == Floats{258, -2});
  CHECK(first(idx({1, 1}, {0x3f, '\xc0', 0, 0}, 0x0d)).item() == 1.5F);
  const Tensor colour = first(idx({1, 5, 5, 3}, counting_bytes(75)));
  CHECK(colour.shape() == Shape{3, 5, 5});
  CHECK(colour[1][0][2].item() == 7);
}

TEST_CASE("a bad IDX file is named, with what is wrong") {
  const TemporaryFolder folder;
  const auto open_with = [&](const std::string& images, const std::string& labels) {
    folder.write("train-images-idx3-ubyte", images);
    folder.write("train-labels-idx1-ubyte", labels);
    return open(folder.path());
  };
  const auto images = idx_images(5);
  const auto labels = idx_labels(5);
  auto damaged = gzipped(images);
  damaged[damaged.size() - 6] ^= 1;  // In its checksum.
  CHECK_ERROR(open_with(images, idx_labels(4)), "train-labels-idx1-ubyte has 4 labels, but");
  CHECK_ERROR(open_with(images + "x", labels), "images-idx3-ubyte has more data than its shape");
  CHECK_ERROR(open_with("<html>Not found</html>", labels), "images-idx3-ubyte is not an IDX file");
  CHECK_ERROR(open_with(damaged, labels), "images-idx3-ubyte is damaged");
  CHECK_ERROR(open_with(images, images), "labels must be one integer a sample");
  CHECK_ERROR(open_with(images, idx({5}, {0, 0, -1, 0, 0}, 0x09)), "sample 2 has the label -1");
  CHECK_ERROR(open_with(idx({1 << 30, 1 << 20, 1}, ""), labels),
              "images-idx3-ubyte claims the shape");
  CHECK_ERROR(open_with(idx({1 << 30, 1 << 30, 1 << 30}, ""), labels), "claims the shape");
  for (const auto& whole : {images, gzipped(images)}) {
    for (std::size_t length = 0; length < whole.size(); ++length) {
      CAPTURE(length);
      CHECK_ERROR(open_with(whole.substr(0, length), labels), "train-images-idx3-ubyte is ");
    }
  }
}

TEST_CASE("a missing file or split is named") {
  const TemporaryFolder folder;
  CHECK_ERROR(open(folder.path() / "nothing"), "nothing: no such file or folder");
  CHECK_ERROR(open(folder.path()), "found no data in a known format");
  const auto labels = folder.write("train-labels-idx1-ubyte", idx_labels(5));
  folder.write("t10k-images-idx3-ubyte", idx_images(5));
  CHECK_ERROR(open(folder.path()), "train-labels-idx1-ubyte has no images file");
  CHECK_ERROR(open(folder.path(), {.split = "test"}), "t10k-images-idx3-ubyte has no labels file");
  CHECK_ERROR(open(folder.path(), {.split = "val"}), "has no split 'val'; it has: train, test");
  CHECK_ERROR(open(labels), "holds labels");
  CHECK_ERROR(open(folder.path(), {.format = "cifar"}), "no data in the format cifar");
  CHECK_ERROR(open(folder.path(), {.format = "xls"}), "unknown format 'xls'");
}

TEST_CASE("a split's folder that lacks its images is no missing split") {
  const TemporaryFolder folder;
  folder.write("train/images-idx3-ubyte", idx_images(5));
  folder.write("train/labels-idx1-ubyte", idx_labels(5));
  folder.write("validation/labels-idx1-ubyte", idx_labels(5));
  CHECK_ERROR(open(folder.path(), {.split = "val"}),
              "validation/labels-idx1-ubyte has no images file");
}

TEST_CASE("Fashion-MNIST resolves to the system's copy" *
          doctest::skip(!std::filesystem::exists("/usr/share/datasets/fashion-mnist"))) {
  const Dataset test = open("fashion-mnist", {.split = "test"});
  CHECK(test.size() == 10'000);
  CHECK(test.classes().back() == "Ankle boot");
  auto labels = read_labels(test);
  CHECK(std::ranges::count(labels, 3) == 1000);
  labels.resize(5);
  CHECK(labels == Integers{9, 2, 1, 1, 6});
}

}  // namespace
}  // namespace stoker::test
