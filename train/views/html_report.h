#pragma once

#include <stoker/tensor/tensor.h>
#include <stoker/train/metrics.h>

#include <filesystem>
#include <functional>

namespace stoker {

struct HtmlReport {
  /// How a mistaken sample is shown.
  struct Sample {
    std::string name;
    Tensor picture = {};  // uint8, C x H x W.
  };

  std::string title = "Training";
  std::vector<std::pair<std::string, std::string>> facts = {};
  std::vector<std::string> classes = {};
  /// By default, by its index.
  std::function<Sample(std::int64_t index)> describe = {};

  /// One page that needs no other file and runs no script. It appears whole or not at all.
  void save(const std::filesystem::path& path, const History& history,
            const std::optional<Evaluation>& result = std::nullopt) const;
};

}  // namespace stoker
