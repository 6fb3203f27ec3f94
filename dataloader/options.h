#pragma once

#include <stoker/dataloader/sampler.h>
#include <stoker/dataset/sequences.h>
#include <stoker/dataset/transform.h>
#include <stoker/device/device.h>

#include <chrono>
#include <cstdint>
#include <optional>

namespace stoker {

inline constexpr int most_ranks = 1 << 20;

enum class Mode : std::uint8_t {
  /// All ranks get equal steps, wrapping round where they must. A skipped sample is replaced.
  Train,
  /// No sample is repeated, so a rank may get fewer. A skipped sample is dropped.
  Eval,
};

enum class OnError : std::uint8_t { Raise, Skip };

struct LoaderOptions {
  /// For one rank.
  std::int64_t batch_size = 32;
  /// A new order for each epoch, given by `seed` and the epoch's number alone.
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Leaves out a last step that would be short on any rank.
  bool drop_last = false;
  /// By default `Train` with `shuffle` or a sampler, and else `Eval`.
  std::optional<Mode> mode = std::nullopt;
  Sampler sampler = {};
  /// The items that a stream is shuffled among.
  std::int64_t shuffle_buffer = 4096;
  std::optional<Sequences> sequences = std::nullopt;

  /// Give both or neither. All ranks must have the same data and the same other options.
  std::optional<int> rank = std::nullopt;
  std::optional<int> world_size = std::nullopt;
  /// Makes `batch_size` the sum over the ranks, each of which gets at least one sample.
  bool batch_is_global = false;

  OnError on_error = OnError::Raise;
  /// Skipping stops with an error past this share of a rank's epoch. By default that is 1%, or 10
  /// samples if that is more and is not over half of the data.
  std::optional<double> max_bad_share = std::nullopt;
  /// Is told of each skipped sample as its batch is delivered. By default, standard error is.
  std::function<void(const SampleError&)> on_skip = {};

  /// Threads that make batches; with 0, the caller's does. By default they follow the load. No
  /// batch depends on it.
  std::optional<int> workers = std::nullopt;
  /// If not 0, a longer wait for a batch is a `TimeoutError`.
  std::chrono::duration<double> timeout = {};

  // `transform` is for samples of named fields. `views` and the sizes in bytes also take no
  // batcher.
  Transforms transform = {};
  /// Independently transformed copies of each image, from one decode. Above 1, `image` is
  /// N x views x C x H x W, and the fields that follow it gain that axis too.
  int views = 1;
  /// A batch type of your own needs a method `to(Device)` for this.
  Device device = {};
  /// The most memory for decoded image files, which later epochs then neither read nor decode.
  /// No batch depends on it.
  std::int64_t cache_bytes = 0;
  /// The most of the device's memory for keeping the whole dataset there, which later epochs then
  /// neither read nor upload. By default that is an eighth of what is free, for images that `open`
  /// gave. With a number, you vouch that the samples have one shape and never change.
  std::optional<std::int64_t> resident_bytes = std::nullopt;
  /// The most memory for batches of named fields that are made ahead. One is always allowed.
  std::int64_t prefetch_bytes = 256 << 20;
  /// Keeps a timeline for `write_trace`.
  bool trace = false;
};

/// Something took longer than its time-out. The message says what.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

}  // namespace stoker
