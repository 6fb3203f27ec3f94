#include <stoker/dataloader/internal/watch_list.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>

namespace stoker::detail {

void check_timeout(std::chrono::duration<double> timeout) {
  if (!(timeout.count() >= 0 && timeout.count() <= 1e9)) {
    fail("the time-out is {} s and must be from 0, for none, to 1e9", timeout.count());
  }
}

WatchList::Listing::Listing(WatchList* list, std::int64_t index, const std::stop_token& stop)
    : list_(list) {
  if (list_ == nullptr) return;
  const std::scoped_lock lock(list_->mutex_);
  entry_ = list_->entries_.insert(list_->entries_.end(), {index, Clock::now(), stop});
}

WatchList::Listing::~Listing() {
  if (list_ == nullptr) return;
  const std::scoped_lock lock(list_->mutex_);
  list_->entries_.erase(entry_);
}

std::optional<WatchList::Entry> WatchList::oldest() {
  const std::scoped_lock lock(mutex_);
  if (entries_.empty()) return std::nullopt;
  return std::ranges::min(entries_, {},
                          [](const Entry& entry) { return entry.stop.stop_requested(); });
}

}  // namespace stoker::detail
