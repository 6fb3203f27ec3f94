#pragma once

#include <stoker/train/models.h>

namespace stoker::architectures {

/// What a built-in model is made for.
struct Blueprint {
  Shape input;
  std::int64_t classes;
  Random random;
  ModelOptions options;

  /// Dropout, if any, under a name that leaves the layers' numbers as they are.
  void add_dropout(Sequential& model) {
    Random own = random.fork(0);
    if (options.dropout > 0) model.add_named<Dropout>("dropout", options.dropout, own);
  }
};

Sequential resnet9(Blueprint& plan);
Sequential resnet18(Blueprint& plan);
Sequential resnet50(Blueprint& plan);
Sequential gpt(Blueprint& plan);

}  // namespace stoker::architectures
