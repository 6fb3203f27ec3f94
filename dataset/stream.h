#pragma once

#include <stoker/dataset/concept.h>
#include <stoker/dataset/mapping.h>

#include <atomic>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

namespace stoker {
namespace detail {

/// An item whose maps have yet to run, so that any worker can do that.
template <class T>
using Pending = std::shared_ptr<const std::function<T()>>;

template <class T, class Make>
Pending<T> pending(Make make) {
  return std::make_shared<const std::function<T()>>(std::move(make));
}

template <class T>
Pending<T> ready(T item) {
  return pending<T>([held = std::move(item)] { return held; });
}

template <class Generator>
auto generate(Generator& generator, const std::stop_token& stop) {
  if constexpr (std::invocable<Generator&, const std::stop_token&>) {
    return generator(stop);
  } else {
    return generator();
  }
}

template <class Generator>
using Generated = decltype(generate(std::declval<Generator&>(), {}))::value_type;

template <class Open>
auto open_generator(const Open& open, std::int64_t epoch) {
  if constexpr (std::invocable<const Open&, std::int64_t>) {
    return open(epoch);
  } else {
    return open();
  }
}

[[noreturn]] void refuse_second_pass();

}  // namespace detail

/// Items that come one after another, in a number that is not known. `stream`, `stream_once` and
/// `read_lines` make one.
template <std::copy_constructible T>
struct Stream {
  /// Gives the next item, or null at the end. One thread at a time calls it.
  using Reader = std::function<detail::Pending<T>(const std::stop_token&)>;

  std::function<Reader(std::int64_t epoch)> open;
  /// Tells it from other streams, so that a loader's state is refused over those. You may set it.
  std::string fingerprint = {};
  /// The name of each value of `label`, which mixing images needs. You may set them.
  std::vector<std::string> classes = {};
};

/// `open()`, or `open(epoch)`, is called for each pass and gives a generator: a function that gives
/// the next item as a `std::optional`, or nothing at the end. One that may wait for long can take
/// a `std::stop_token`.
template <class Open>
auto stream(Open open) {
  using Generator = decltype(detail::open_generator(open, 0));
  using T = detail::Generated<Generator>;
  return Stream<T>{[shared = std::make_shared<const Open>(std::move(open))](std::int64_t epoch) {
    const auto generator = std::make_shared<Generator>(detail::open_generator(*shared, epoch));
    return [generator](const std::stop_token& stop) -> detail::Pending<T> {
      auto item = detail::generate(*generator, stop);
      return item ? detail::ready<T>(std::move(*item)) : nullptr;
    };
  }};
}

/// A generator that cannot start again. A second pass is an error.
template <class Generator>
auto stream_once(Generator generator) {
  return stream([held = std::make_shared<Generator>(std::move(generator)),
                 is_spent = std::make_shared<std::atomic<bool>>()] {
    if (is_spent->exchange(true)) detail::refuse_second_pass();
    return std::move(*held);
  });
}

/// The lines of a file or a pipe of UTF-8 text, without their ends or a byte-order mark. "-" is
/// standard input. Only a file can be read more than once.
Stream<std::string> read_lines(const std::filesystem::path& path);

/// `function(item)` in place of each item. Workers call it at the same time.
template <class T, Takes<T> Function>
auto map(Stream<T> items, Function function) {
  using Result = detail::Mapped<Function, T>;
  const auto shared = std::make_shared<const Function>(std::move(function));
  return Stream<Result>{[shared, open = std::move(items.open)](std::int64_t epoch) {
                          return [shared, read = open(epoch)](
                                     const std::stop_token& stop) -> detail::Pending<Result> {
                            const auto item = read(stop);
                            if (!item) return nullptr;
                            return detail::pending<Result>(
                                [=]() -> Result { return detail::apply_map(*shared, (*item)()); });
                          };
                        },
                        items.fingerprint, items.classes};
}

/// The items that `predicate` is true of. Each pass has a copy of it, which runs on one thread at a
/// time, as do the maps before it. An item on which either throws stays, for a loader's `on_error`
/// to deal with.
template <class T, std::invocable<T&> Predicate>
Stream<T> filter(Stream<T> items, Predicate predicate) {
  return {[model = std::move(predicate), open = std::move(items.open)](std::int64_t epoch) {
            return [keeps = model,
                    read = open(epoch)](const std::stop_token& stop) mutable -> detail::Pending<T> {
              while (const auto next = stop.stop_requested() ? nullptr : read(stop)) {
                try {
                  T item = (*next)();
                  if (std::invoke(keeps, item)) return detail::ready(std::move(item));
                } catch (const Interruption&) {
                  throw;
                } catch (...) {
                  return detail::pending<T>(
                      [error = std::current_exception()]() -> T { std::rethrow_exception(error); });
                }
              }
              return nullptr;
            };
          },
          items.fingerprint + " filtered", items.classes};
}

/// The items from number `start` up to, but not including, `stop`.
template <class T>
Stream<T> slice(Stream<T> items, std::int64_t start, std::int64_t stop = INT64_MAX) {
  if (start < 0 || stop < 0) throw Error("slice: a stream cannot be counted from its end");
  return {[=, open = std::move(items.open)](std::int64_t epoch) {
            return [=, read = open(epoch),
                    next = std::int64_t{0}](const std::stop_token& token) mutable {
              while (next < stop && !token.stop_requested()) {
                auto item = read(token);
                if (!item || next++ >= start) return item;
              }
              return detail::Pending<T>();
            };
          },
          items.fingerprint + " from " + std::to_string(start) + " to " + std::to_string(stop),
          items.classes};
}

}  // namespace stoker
