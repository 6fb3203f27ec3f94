#include <stoker/dataset/internal/stages.h>

#include <array>
#include <utility>

namespace stoker {
namespace {

thread_local StageLog* current_log = nullptr;

void add_time(Effort& effort, Stage stage, Clock::duration time) {
  if (stage == Stage::Decoding) effort.decode += time;
  if (stage == Stage::Transforming) effort.transform += time;
  if (stage == Stage::Uploading) effort.upload += time;
}

}  // namespace

void Effort::operator+=(const Effort& other) {
  total += other.total;
  decode += other.decode;
  transform += other.transform;
  upload += other.upload;
  running += other.running;
  asleep += other.asleep;
  bytes_read += other.bytes_read;
  bytes_delivered += other.bytes_delivered;
  cache_hits += other.cache_hits;
}

StageLog::StageLog(Effort& effort, std::vector<Span>* spans, const Span& model)
    : effort_(effort), spans_(spans), model_(model), outer_(std::exchange(current_log, this)) {}

StageLog::~StageLog() { current_log = outer_; }

Effort& StageLog::effort() {
  thread_local Effort unread;
  return current_log != nullptr ? current_log->effort_ : unread = {};
}

InStage::InStage(Stage stage) {
  if (current_log == nullptr) return;
  outer_ = std::exchange(current_log->stage_, stage);
  start_ = Clock::now();
}

InStage::~InStage() {
  constexpr std::array names{"read", "decode", "transform", "upload"};
  if (current_log == nullptr) return;
  StageLog& log = *current_log;
  const auto length = Clock::now() - start_;
  const Stage stage = std::exchange(log.stage_, outer_);
  add_time(log.effort_, stage, length);
  add_time(log.effort_, outer_, -length);
  if (log.spans_ == nullptr) return;
  log.spans_->push_back(
      {names.at(static_cast<int>(stage)), log.model_.worker, log.model_.ticket, start_, length});
}

}  // namespace stoker
