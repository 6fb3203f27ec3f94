#pragma once

#include <stoker/dataloader/multi_device.h>
#include <stoker/train/ranks.h>

namespace stoker {

/// The batches that all replicas take at the same time.
struct Round {
  /// This process's, for its first devices. At an epoch's end, some or all may get none.
  std::vector<RecordBatch> batches;
  // Over all replicas.
  std::int64_t samples = 0;
  std::int64_t rows = 0;
};

/// A fit's view of its loader: each sample once in an epoch, on any number of devices and ranks.
class Feed {
 public:
  Feed(DataLoader<>& loader, std::vector<Device> devices, Ranks ranks);

  void begin_pass();
  /// Null at the end. All ranks call it.
  const Round* next();
  /// Whether the pass has no more, if that is known before asking.
  bool is_at_end() const { return is_at_end_; }
  void end_pass();

  std::int64_t rounds() const;
  double share_done() const;
  double wait_seconds() const;
  /// As the loader's own, which loads on any number of devices.
  std::string state() const;
  /// Of the loader's epoch, up to that state.
  std::int64_t samples_done() const { return samples_done_; }
  /// Before the first pass.
  void load_state(std::string_view state, std::int64_t samples_done);
  /// Has the loader go on from where the fit has come to.
  void give_back();

 private:
  void take_from(MultiDeviceIterator<>& dealer);
  void agree_with_ranks();

  DataLoader<>& loader_;
  std::vector<Device> devices_;
  Ranks ranks_;
  std::optional<DataLoader<>::Iterator> pass_;
  std::optional<MultiDeviceIterator<>> dealer_;  // For several devices, from the first pass on.
  Round round_;
  std::int64_t samples_done_ = 0;
  bool is_at_end_ = false;
  double waited_ = 0;
};

/// Throws unless the loader takes this rank's part of each step.
void require_ranks(const DataLoader<>& loader, const Ranks& ranks);

}  // namespace stoker
