#pragma once

#include <stoker/dataset/transform.h>
#include <stoker/device/device.h>

#include <cstdint>
#include <optional>

namespace stoker {

struct LoaderOptions {
  std::int64_t batch_size = 32;
  /// A new order for each epoch, given by `seed` and the epoch's number alone.
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Leaves out a last batch that is short.
  bool drop_last = false;
  /// Threads that make batches; with 0, the caller's does. By default, the CPU budget, up to 16.
  /// No batch depends on it.
  std::optional<int> workers = std::nullopt;
  // These five are for datasets of named fields, with no batcher of your own.
  Transforms transform = {};
  /// Independently transformed copies of each image, from one decode. Above 1, `image` is
  /// N x views x C x H x W, and the fields that follow it gain that axis too.
  int views = 1;
  Device device = {};
  /// The most memory for decoded image files, which later epochs then neither read nor decode.
  /// No batch depends on it.
  std::int64_t cache_bytes = 0;
  /// The most memory for batches that are made ahead. One is always allowed.
  std::int64_t prefetch_bytes = 256 << 20;
  /// Keeps a timeline for `write_trace`.
  bool trace = false;
};

}  // namespace stoker
