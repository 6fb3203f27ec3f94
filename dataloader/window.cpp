#include <stoker/dataloader/internal/draws.h>
#include <stoker/dataloader/internal/window.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/device/internal/fail.h>

#include <cstdlib>
#include <format>

namespace stoker::detail {
namespace {

/// Above this many samples, lengths are not remembered.
constexpr std::int64_t largest_table = 1 << 28;

constexpr std::size_t most_spares = 16;

}  // namespace

LengthTable::LengthTable(std::int64_t samples)
    : entries_(samples <= largest_table
                   ? static_cast<std::uint32_t*>(std::calloc(samples, sizeof(std::uint32_t)))
                   : nullptr,
               std::free) {}

std::optional<std::int64_t> LengthTable::find(std::int64_t index) const {
  const auto entry =
      entries_ ? std::atomic_ref(entries_.get()[index]).load(std::memory_order_relaxed) : 0;
  return entry > 0 ? std::optional<std::int64_t>(entry - 1) : std::nullopt;
}

void LengthTable::keep(std::int64_t index, std::int64_t length) {
  if (!entries_ || length < 0 || length >= UINT32_MAX) return;
  std::atomic_ref(entries_.get()[index]).store(length + 1, std::memory_order_relaxed);
}

WindowReader::WindowReader(const Rules& rules, Order order, std::shared_ptr<LengthTable> lengths,
                           std::int64_t epoch, std::int64_t position)
    : rules_(rules),
      order_(std::move(order)),
      lengths_(std::move(lengths)),
      epoch_(epoch),
      position_(position),
      buffer_draws_(draws_for(Purpose::Buffering, epoch_draws(rules.options.seed, epoch))) {}

Window WindowReader::next(std::int64_t size, Hand& hand) {
  Window window{position_};
  if (rules_.is_stream()) {
    read_stream(size, window, hand.stop);
  } else if (position_ < order_.size) {
    std::vector<std::int64_t> indices(std::min(size, order_.size - position_));
    order_.fill(position_, indices);
    for (const auto index : indices) window.samples.push_back({index});
  }
  position_ += window.size();
  if (rules_.grouping() == nullptr) return window;
  if (rules_.pipeline->traits().is_per_worker || rules_.options.workers == 0) {
    for (auto& sample : window.samples) measure(sample, window.held.get(), hand);
  } else {
    for_each_in_parallel(window.size(), [&](std::int64_t i) {
      measure(window.samples[i], window.held.get(), hand);
    });
  }
  return window;
}

void WindowReader::open_stream(const std::stop_token& stop) {
  reader_ = rules_.pipeline->open_stream(epoch_);
  for (std::int64_t passed = 0; passed < position_ && !stop.stop_requested(); ++passed) {
    if (!draw(stop).item) {
      fail("the state is {} items into the stream, and it has ended after {}", position_, passed);
    }
  }
}

void WindowReader::learn_from(Drawn& next, const std::stop_token& stop) {
  const WatchList::Listing listing(rules_.watch_list(), next.index, stop);
  try {
    rules_.pipeline->learn_from(next.item, next.index);
    has_learned_ = true;
  } catch (const SampleError&) {
    next.fault = std::current_exception();
  }
}

WindowReader::Drawn WindowReader::draw(const std::stop_token& stop) {
  const auto room = rules_.options.shuffle ? rules_.options.shuffle_buffer : 1;
  while (!is_spent_ && std::ssize(buffer_) < room) {
    Drawn next{items_read_, stop.stop_requested() ? nullptr : reader_(stop)};
    is_spent_ = next.item == nullptr;
    if (is_spent_) break;
    if (!has_learned_) learn_from(next, stop);
    buffer_.push_back(std::move(next));
    ++items_read_;
  }
  if (buffer_.empty()) return {};
  std::swap(buffer_[buffer_draws_.below(std::ssize(buffer_))], buffer_.back());
  Drawn drawn = std::move(buffer_.back());
  buffer_.pop_back();
  if (rules_.skips() && rules_.trains && rules_.grouping() == nullptr && !drawn.fault) {
    if (recent_.size() == most_spares) recent_.pop_back();
    recent_.push_front(drawn);
  }
  return drawn;
}

void WindowReader::read_stream(std::int64_t size, Window& window, const std::stop_token& stop) {
  if (!reader_) open_stream(stop);
  std::vector<std::pair<std::int64_t, AnyItem>> items;
  for (const Drawn& spare : recent_) {
    window.spares.push_back(spare.index);
    items.emplace_back(spare.index, spare.item);
  }
  while (window.size() < size) {
    Drawn drawn = draw(stop);
    if (!drawn.item) break;
    window.samples.push_back({drawn.index, 0, drawn.fault != nullptr, std::move(drawn.fault)});
    items.emplace_back(drawn.index, std::move(drawn.item));
  }
  if (items_read_ == 0) fail("the stream has no samples");
  window.held = std::make_shared<HeldItems>(std::move(items));
  // From then on they fail in their turn, as in an epoch that has nothing to learn.
  for (auto& sample : window.samples) {
    if (has_learned_) sample = {sample.index};
  }
}

void WindowReader::measure(Window::Sample& sample, HeldItems* held, Hand& hand) const {
  const Sequences& sequences = *rules_.grouping();
  if (sample.is_bad || hand.stop.stop_requested()) return;
  try {
    auto found = lengths_ ? lengths_->find(sample.index) : std::nullopt;
    if (!found) {
      const WatchList::Listing listing(rules_.watch_list(), sample.index, hand.stop);
      found = rules_.pipeline->length(sample.index, held, hand);
      if (lengths_ && !hand.stop.stop_requested()) lengths_->keep(sample.index, *found);
    }
    const auto length = sequences.cut(*found);
    const auto room = std::max(sequences.pack_length, sequences.token_budget);
    if (length < 0 || length > INT32_MAX ||
        (room > 0 && std::max(length, sequences.padded(length)) > room)) {
      throw SampleError(sample.index,
                        std::format("its length is {}, and with any padding it must be from 0 to "
                                    "{}; raise {}, or cut long samples with max_length",
                                    length, room > 0 ? room : INT32_MAX,
                                    sequences.pack_length > 0 ? "pack_length" : "token_budget"),
                        rules_.pipeline->name(sample.index));
    }
    sample.length = length;
  } catch (const SampleError&) {
    sample = {sample.index, 0, true, std::current_exception()};
  }
}

}  // namespace stoker::detail
