#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace stoker {

using Clock = std::chrono::steady_clock;

inline double in_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

enum class Stage : std::uint8_t { Reading, Decoding, Transforming, Uploading };

/// What went into a batch. Time that no other stage claims counts as reading.
struct Effort {
  Clock::duration total{};
  Clock::duration decode{};
  Clock::duration transform{};
  Clock::duration upload{};
  // On a core, and waiting for something else. They are measured only to choose the workers.
  Clock::duration running{};
  Clock::duration asleep{};
  std::int64_t bytes_read = 0;
  std::int64_t bytes_delivered = 0;
  std::int64_t cache_hits = 0;

  void operator+=(const Effort& other);
};

/// A stretch of one thread's time, for a trace.
struct Span {
  const char* name;
  int worker;  // -1 for the consumer.
  std::int64_t ticket;
  Clock::time_point start;
  Clock::duration length;
};

/// Takes down what its thread does while it lives.
class StageLog {
 public:
  /// With `spans`, each stage is also added there, as a copy of `model`.
  explicit StageLog(Effort& effort, std::vector<Span>* spans = nullptr, const Span& model = {});
  StageLog(const StageLog&) = delete;
  StageLog& operator=(const StageLog&) = delete;
  ~StageLog();

  /// The thread's, or one that nobody reads.
  static Effort& effort();

 private:
  friend class InStage;

  Effort& effort_;
  std::vector<Span>* spans_;
  Span model_;
  Stage stage_ = Stage::Reading;
  StageLog* outer_;
};

/// Counts its lifetime towards a stage, and not towards the one that it interrupts.
class InStage {
 public:
  explicit InStage(Stage stage);
  InStage(const InStage&) = delete;
  InStage& operator=(const InStage&) = delete;
  ~InStage();

 private:
  Stage outer_ = Stage::Reading;
  Clock::time_point start_;
};

}  // namespace stoker
