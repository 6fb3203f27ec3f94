#pragma once

#include <stoker/dataset/arrow/readers.h>
#include <stoker/dataset/blocks.h>
#include <stoker/dataset/storage/process_mutex.h>

namespace stoker::arrow {

/// The row groups of some files, end to end. Each column of a group is read when it is first
/// wanted. If they are shuffled in blocks, two windows of them are kept; else all are.
class RowGroups {
 public:
  class Group {
   public:
    Group(const TableFile& table, std::size_t file_number, std::size_t number)
        : file(file_number), table_(table), number_(number), columns_(table.schema.n_children) {}

    const Chunk& column(std::size_t number) {
      if (!columns_[number].is_read.load(std::memory_order_acquire)) read(number);
      return columns_[number].chunk;
    }

    const std::size_t file;

   private:
    struct Column {
      std::atomic<bool> is_read = false;
      ProcessMutex mutex;
      Chunk chunk;
    };

    void read(std::size_t number);

    const TableFile& table_;
    std::size_t number_;
    std::vector<Column> columns_;
  };

  explicit RowGroups(std::vector<std::unique_ptr<TableFile>> files);

  const std::vector<std::unique_ptr<TableFile>>& files() const { return files_; }
  const detail::Chain& rows() const { return rows_; }
  const FindBlocks& blocks() const { return blocks_; }
  bool keeps_all() const { return !blocks_; }

  /// It stays valid while `hold` does not change.
  Group& group(std::size_t number, std::shared_ptr<Group>& hold) const;

 private:
  struct Slot {
    std::size_t file;
    std::size_t number;
    std::shared_ptr<Group> group = {};
    std::int64_t last_use = 0;
  };

  std::vector<std::int64_t> add_slots();
  void make_room() const;

  std::vector<std::unique_ptr<TableFile>> files_;
  mutable std::vector<Slot> slots_;
  detail::Chain rows_;
  FindBlocks blocks_;
  mutable ProcessMutex mutex_;  // For all that changes.
  mutable std::vector<std::size_t> kept_;
  mutable std::size_t most_kept_ = 0;
  std::size_t most_affordable_ = 0;
  mutable std::int64_t uses_ = 0;
  mutable std::int64_t uses_before_ = 0;
  mutable std::int64_t evictions_ = 0;
};

}  // namespace stoker::arrow
