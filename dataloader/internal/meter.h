#pragma once

#include <stoker/dataloader/internal/workers.h>
#include <stoker/dataloader/statistics.h>

#include <filesystem>
#include <optional>

namespace stoker::detail {

/// Keeps a loader's statistics and its trace.
class Meter {
 public:
  Meter(int workers, bool traces);

  void begin_pass();
  void end_pass();
  /// Counts a batch, which the consumer had to wait for until its waits added up to `waited`.
  void count(Envelope& envelope, std::int64_t samples, Clock::duration waited);

  LoaderStatistics statistics() const;
  /// In the Trace Event format, which Perfetto opens.
  void write_trace(const std::filesystem::path& path) const;

 private:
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
