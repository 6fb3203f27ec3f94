#pragma once

#include <stoker/dataloader/cursor.h>
#include <stoker/dataloader/message.h>
#include <stoker/dataloader/pipeline.h>

#include <filesystem>

namespace stoker::detail {

/// Throws if it is negative or absurdly large.
void check_epoch(std::int64_t epoch);

struct Rules;

/// The part of `DataLoader` that is no template: passes, epochs and state. Programs use
/// `DataLoader`, whose methods of the same names say what these do.
class Engine {
 public:
  explicit Engine(Blueprint blueprint, const Cursor& start = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  const Blueprint& blueprint() const;
  const Pipeline& pipeline() const;
  const Rules& rules() const;
  std::int64_t batches() const;
  std::int64_t items() const;
  int workers() const;
  const Progress& progress() const;
  LoaderStatistics statistics() const;
  void write_trace(const std::filesystem::path& path) const;

  /// Where the next pass starts, and what was delivered last.
  const Cursor& next_start() const;
  const Cursor& delivered() const;
  void set_epoch(std::int64_t epoch);
  /// Any thread may call this at any time.
  std::string state_at(const Cursor& cursor) const;

  void load_state(std::string_view text);
  void go_to(const Cursor& cursor);

  std::shared_ptr<Engine> to_device(Device device) const;
  std::shared_ptr<Engine> slice(std::int64_t start, std::int64_t stop) const;

  /// Ends any pass, starts the next epoch's, and gives it a number.
  std::uint64_t begin_pass();
  /// Does nothing if that pass is over already.
  void end_pass(std::uint64_t pass);
  /// Throws if that pass is over. A `stop` ends it with an error.
  Message<AnyBatch> receive(std::uint64_t pass, const std::stop_token& stop = {});
  /// From the pass under way, or else from a new one.
  Message<AnyBatch> receive();
  /// The next batch that a receive would give. Throws the worker's error if there is one instead.
  const AnyBatch& peek();

 private:
  struct State;

  /// Throws in a process that was forked from one whose workers were running.
  State& live() const;

  std::unique_ptr<State> state_;
};

}  // namespace stoker::detail
