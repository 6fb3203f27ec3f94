#pragma once

#include <stoker/dataloader/internal/envelope.h>
#include <stoker/dataloader/statistics.h>

#include <filesystem>
#include <optional>

namespace stoker::detail {

/// Keeps a loader's statistics and its trace.
class Meter {
 public:
  explicit Meter(bool traces) : traces_(traces) {}

  void begin_pass();
  void end_pass();
  /// Counts a step, which the consumer had to wait for until its waits added up to `waited`.
  void count(const Envelope& envelope, Clock::duration waited);

  LoaderStatistics statistics() const;
  /// In the Trace Event format, which Perfetto opens.
  void write_trace(const std::filesystem::path& path) const;

 private:
  void add_notes(const Notes& notes);

  bool traces_;
  LoaderStatistics counts_;
  Effort effort_;
  Clock::duration waited_{};
  Clock::duration in_passes_{};
  std::optional<Clock::time_point> pass_start_;
  Clock::time_point made_ = Clock::now();
  std::vector<Span> spans_;
};

}  // namespace stoker::detail
