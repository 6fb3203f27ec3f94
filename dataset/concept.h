#pragma once

#include <stoker/device/interrupt.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>

namespace stoker {

/// The most samples in a dataset or an epoch.
inline constexpr std::int64_t most_samples = std::int64_t{1} << 60;

/// A `get` that can be told to give up: the loader asks for that when a pass is left early.
template <class D>
concept StoppableGet =
    requires(D& dataset, std::int64_t index, std::stop_token stop) { dataset.get(index, stop); };

template <class D>
concept HasItems = StoppableGet<D> || requires(D& dataset) { dataset.get(std::int64_t{}); };

/// Anything with `size()` and `get(index)`, of any item type. Workers call `get` at the same time,
/// so it is const; `per_worker` serves a dataset that cannot be shared.
template <class D>
concept IndexedDataset = HasItems<const D> && requires(const D& dataset) {
  { dataset.size() } -> std::convertible_to<std::int64_t>;
};

template <HasItems D>
auto get_item(D& dataset, std::int64_t index, const std::stop_token& stop) {
  if constexpr (StoppableGet<D>) {
    return dataset.get(index, stop);
  } else {
    return dataset.get(index);
  }
}

template <HasItems D>
using ItemOf = decltype(get_item(std::declval<D&>(), 0, {}));

/// A dataset of sequences may have `length(index)`, which spares a loader reading each to plan.
template <class D>
std::optional<std::int64_t> stated_length(D& dataset, std::int64_t index) {
  if constexpr (requires { dataset.length(index); }) {
    return dataset.length(index);
  } else {
    return std::nullopt;
  }
}

/// A dataset may have `fingerprint()`: text that tells it from others of its size, so that a
/// loader's state is refused over those.
template <class D>
std::string fingerprint_of(D& dataset) {
  if constexpr (requires { dataset.fingerprint(); }) {
    return std::string(dataset.fingerprint());
  } else {
    return {};
  }
}

/// A dataset may have `hold()`, whose result is kept during each run of calls to `get`: a lock or a
/// transaction that is too dear to take for every sample.
template <class D>
auto hold_of(D& dataset) {
  if constexpr (requires { dataset.hold(); }) {
    return dataset.hold();
  } else {
    return nullptr;
  }
}

/// A function of the user's that takes its argument by value or by any reference.
template <class Function, class Argument>
concept Takes =
    std::invocable<const Function&, Argument> || std::invocable<const Function&, Argument&>;

/// It moves the argument if the function allows that.
template <class Argument, Takes<Argument> Function>
auto call_with(const Function& function, Argument& argument) {
  if constexpr (std::invocable<const Function&, Argument>) {
    return std::invoke(function, std::move(argument));
  } else {
    return std::invoke(function, argument);
  }
}

/// A sample could not be read. The exception that said so is nested in this one.
class SampleError : public Error {
 public:
  /// `name` says where the sample comes from, or is empty.
  SampleError(std::int64_t index, const std::string& cause, const std::string& name = {})
      : Error("sample " + std::to_string(index) + (name.empty() ? "" : " (" + name + ")") + ": " +
              cause),
        index_(index),
        cause_(cause) {}

  std::int64_t index() const { return index_; }

  const char* cause() const { return cause_.what(); }

 private:
  std::int64_t index_;
  Error cause_;
};

/// Inside a `catch`, throws what was caught as a `SampleError` for this index.
[[noreturn]] void rethrow_for_sample(std::int64_t index, const std::string& name = {});

/// `get_item`, with any error as a `SampleError`.
template <HasItems D>
auto get_named(D& dataset, std::int64_t index, const std::stop_token& stop) {
  try {
    return get_item(dataset, index, stop);
  } catch (...) {
    rethrow_for_sample(index);
  }
}

/// Throws if it is out of range.
void check_index(std::int64_t index, std::int64_t size);

}  // namespace stoker
