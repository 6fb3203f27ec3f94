#include <stoker/dataset/arrow/row_groups.h>
#include <stoker/dataset/formats/blob_source.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <mutex>
#include <print>

namespace stoker::arrow {

void RowGroups::Group::read(std::size_t number) {
  Column& column = columns_[number];
  const std::scoped_lock lock(column.mutex);
  if (column.is_read) return;
  column.chunk = table_.read(number_, number);
  column.is_read = true;
}

RowGroups::RowGroups(std::vector<std::unique_ptr<TableFile>> files)
    : files_(std::move(files)), rows_(add_slots()) {
  std::vector<StoredRun> runs;
  std::int64_t largest = 1;
  for (const Slot& slot : slots_) {
    const auto [rows, bytes] = files_[slot.file]->groups[slot.number];
    if (bytes > memory_budget() / 4) {
      fail(
          "{} has a row group of {} MB, more than a quarter of this machine's memory; write it "
          "with smaller groups",
          files_[slot.file]->name, bytes / 1'000'000);
    }
    runs.push_back({rows, bytes, true});
    largest = std::max(largest, bytes);
  }
  blocks_ = plan_blocks(runs, 2);
  most_affordable_ = memory_budget() / 2 / largest;
  if (blocks_) most_kept_ = 2 * blocks_().window;
  for (Slot& slot : slots_) {
    if (keeps_all())
      slot.group = std::make_shared<Group>(*files_[slot.file], slot.file, slot.number);
  }
}

std::vector<std::int64_t> RowGroups::add_slots() {
  std::vector<std::int64_t> sizes;
  for (std::size_t file = 0; file < files_.size(); ++file) {
    for (std::size_t number = 0; number < files_[file]->groups.size(); ++number) {
      if (files_[file]->groups[number].rows <= 0) continue;
      slots_.push_back({file, number});
      sizes.push_back(files_[file]->groups[number].rows);
    }
  }
  if (sizes.empty()) fail("{} has no rows", files_[0]->name);
  return sizes;
}

RowGroups::Group& RowGroups::group(std::size_t number, std::shared_ptr<Group>& hold) const {
  Slot& slot = slots_[number];
  if (keeps_all()) return *slot.group;
  const std::scoped_lock lock(mutex_);
  slot.last_use = ++uses_;
  if (!slot.group) {
    if (kept_.size() >= most_kept_) make_room();
    kept_.push_back(number);
    slot.group = std::make_shared<Group>(*files_[slot.file], slot.file, slot.number);
  }
  return *(hold = slot.group);
}

void RowGroups::make_room() const {
  // A sampler's order has no regard for blocks, and would read a whole group for a row or two.
  constexpr std::int64_t least_uses = 8;
  constexpr std::int64_t period = 32;
  if (++evictions_ % period == 0 &&
      uses_ - std::exchange(uses_before_, uses_) < least_uses * period &&
      most_kept_ < most_affordable_) {
    most_kept_ = most_affordable_;
    std::print(stderr,
               "stoker: {} is read in an order that jumps between its row groups, so up to half of "
               "the memory is used to keep them\n",
               files_[0]->name);
    return;
  }

  const auto oldest =
      std::ranges::min_element(kept_, {}, [&](auto i) { return slots_[i].last_use; });
  slots_[*oldest].group.reset();
  kept_.erase(oldest);
}

}  // namespace stoker::arrow
