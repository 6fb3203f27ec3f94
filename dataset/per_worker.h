#pragma once

#include <stoker/dataset/concept.h>

#include <functional>
#include <utility>

namespace stoker {

/// A dataset of which each worker opens its own copy, so that `get` may use a file handle or a
/// connection, and need not be const.
template <HasItems D>
struct PerWorker {
  std::function<D()> open;
};

/// `open` is called once to learn the size, and then once on each worker's thread, possibly on
/// several at the same time.
template <std::invocable Open>
auto per_worker(Open open) {
  return PerWorker<std::invoke_result_t<Open>>{std::move(open)};
}

}  // namespace stoker
