#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

std::string split_named(std::string_view word) {
  if (word == "train" || word == "training") return "train";
  if (word == "val" || word == "valid" || word == "validation" || word == "dev") return "val";
  if (word == "test" || word == "testing" || word == "t10k") return "test";
  return "";
}

std::string split_within(std::string_view name) {
  std::string words = lower_case(name);
  std::ranges::replace_if(words, [](char c) { return c < 'a' || c > 'z'; }, '-');
  for (const auto& word : split_trimmed(words, '-')) {
    if (auto split = split_named(word); !split.empty()) return split;
  }
  return "";
}

Dataset labelled_images(const Tensor& images, const Tensor& labels,
                        std::vector<std::string> classes, const std::string& origin) {
  const auto limit = classes.empty() ? most_classes : std::ssize(classes);
  const Tensor numbers = labels.to(DType::Int64).contiguous();
  std::int64_t sample = 0;
  for (const auto label : numbers.data<std::int64_t>()) {
    if (label < 0 || label >= limit) {
      fail("{}: sample {} has the label {}, which is not from 0 to {}", origin, sample, label,
           limit - 1);
    }
    while (std::ssize(classes) <= label) classes.push_back(std::to_string(classes.size()));
    ++sample;
  }
  return from_tensors({{"image", images}, {"label", numbers}}, std::move(classes));
}

}  // namespace stoker
