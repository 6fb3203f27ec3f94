#pragma once

#include <stoker/dataloader/internal/rules.h>

#include <atomic>
#include <deque>

namespace stoker::detail {

/// A stretch of an epoch's samples, in the order of their positions.
struct Window {
  struct Sample {
    std::int64_t index;
    std::int64_t length = 0;
    bool is_bad = false;
    /// Why, until a step takes it. Threads never share an exception, since ThreadSanitizer cannot
    /// see its count of owners.
    mutable std::exception_ptr fault = nullptr;
  };

  std::int64_t first_position = 0;
  std::vector<Sample> samples = {};
  std::shared_ptr<HeldItems> held = {};  // If the source is a stream.
  /// The items that came last before it, as replacements for a step that has no good one.
  std::vector<std::int64_t> spares = {};

  std::int64_t size() const { return std::ssize(samples); }
};

/// Remembers the lengths of a dataset's samples, so that later epochs need not read them to plan.
/// Memory is taken as they come. Any thread may call any method.
class LengthTable {
 public:
  explicit LengthTable(std::int64_t samples);

  std::optional<std::int64_t> find(std::int64_t index) const;
  void keep(std::int64_t index, std::int64_t length);

 private:
  std::unique_ptr<std::uint32_t, void (*)(void*)> entries_;  // 0, or the length plus 1.
};

/// Cuts an epoch into windows, and measures their samples if they are to be grouped. One thread at
/// a time uses it.
class WindowReader {
 public:
  WindowReader(const Rules& rules, Order order, std::shared_ptr<LengthTable> lengths,
               std::int64_t epoch, std::int64_t position);

  /// It is short at the end, and then empty. A stream is opened by the first call, which passes
  /// over the items before the position.
  Window next(std::int64_t size, Hand& hand);

 private:
  struct Drawn {
    std::int64_t index = 0;
    AnyItem item = {};
    std::exception_ptr fault = nullptr;  // If the pipeline could not learn from it.
  };

  void open_stream(const std::stop_token& stop);
  /// The next item out of the shuffle buffer, which is null at the end.
  Drawn draw(const std::stop_token& stop);
  void learn_from(Drawn& next, const std::stop_token& stop);
  void read_stream(std::int64_t size, Window& window, const std::stop_token& stop);
  void measure(Window::Sample& sample, HeldItems* held, Hand& hand) const;

  const Rules& rules_;
  Order order_;
  std::shared_ptr<LengthTable> lengths_;
  std::int64_t epoch_;
  std::int64_t position_;

  AnyReader reader_;
  std::vector<Drawn> buffer_;
  std::deque<Drawn> recent_;
  Random buffer_draws_;
  std::int64_t items_read_ = 0;
  bool is_spent_ = false;
  bool has_learned_ = false;
};

}  // namespace stoker::detail
