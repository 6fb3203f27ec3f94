#include <stoker/dataloader/internal/meter.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <utility>

namespace stoker::detail {
namespace {

/// About 100 MB of JSON, which Perfetto still opens with ease.
constexpr std::size_t most_spans = 1'000'000;

}  // namespace

void Meter::begin_pass() { pass_start_ = Clock::now(); }

void Meter::end_pass() {
  if (pass_start_) in_passes_ += Clock::now() - *pass_start_;
  pass_start_.reset();
}

void Meter::count(const Envelope& envelope, Clock::duration waited) {
  effort_ += envelope.effort;
  if (envelope.notes) add_notes(*envelope.notes);
  if (envelope.samples == 0) return;
  const auto wait = waited - std::exchange(waited_, waited);
  if (counts_.batches++ == 0) counts_.first_batch_seconds = statistics().seconds;
  counts_.samples += envelope.samples;
  counts_.waits.add(wait);
  if (traces_ && spans_.size() < most_spans) {
    spans_.push_back({"wait", -1, envelope.ticket, Clock::now() - wait, wait});
  }
}

void Meter::add_notes(const Notes& notes) {
  counts_.skipped += std::ssize(notes.skipped);
  counts_.mixed.resize(std::max(counts_.mixed.size(), notes.mixed.size()));
  for (std::size_t i = 0; i < notes.mixed.size(); ++i) {
    counts_.mixed[i].samples += notes.mixed[i].samples;
    counts_.mixed[i].tokens += notes.mixed[i].tokens;
  }
  if (spans_.size() < most_spans) {
    spans_.insert(spans_.end(), notes.spans.begin(), notes.spans.end());
  }
}

LoaderStatistics Meter::statistics() const {
  LoaderStatistics result = counts_;
  result.bytes = effort_.bytes_delivered;
  result.bytes_read = effort_.bytes_read;
  result.seconds =
      in_seconds(in_passes_ + (pass_start_ ? Clock::now() - *pass_start_ : Clock::duration{}));
  result.wait_seconds = in_seconds(waited_);
  result.work_seconds = in_seconds(effort_.total);
  result.read_seconds =
      in_seconds(effort_.total - effort_.decode - effort_.transform - effort_.upload);
  result.decode_seconds = in_seconds(effort_.decode);
  result.transform_seconds = in_seconds(effort_.transform);
  result.upload_seconds = in_seconds(effort_.upload);
  result.cache_hits = effort_.cache_hits;
  std::int64_t tokens = 0;
  for (const auto& part : result.mixed) tokens += part.tokens;
  for (auto& part : result.mixed) {
    part.share =
        static_cast<double>(tokens > 0 ? part.tokens : part.samples) /
        static_cast<double>(tokens > 0 ? tokens : std::max<std::int64_t>(result.samples, 1));
  }
  return result;
}

void Meter::write_trace(const std::filesystem::path& path) const {
  if (!traces_) fail("there is no trace to write; make the loader with the option trace");
  AtomicFile file(path);
  file.write(
      R"({"traceEvents":[{"ph":"M","name":"process_name","pid":1,"args":{"name":"stoker"}})");
  int last_worker = 0;
  for (const Span& span : spans_) last_worker = std::max(last_worker, span.worker);
  for (int worker = -1; worker <= last_worker; ++worker) {
    file.write(
        std::format(",\n"
                    R"({{"ph":"M","name":"thread_name","pid":1,"tid":{},"args":{{"name":"{}"}}}})",
                    worker + 2, worker < 0 ? "consumer" : std::format("worker {}", worker)));
  }
  for (const auto& [name, worker, ticket, start, length] : spans_) {
    file.write(std::format(
        ",\n"
        R"({{"ph":"X","name":"{}","pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"batch":{}}}}})",
        name, worker + 2, 1e6 * in_seconds(start - made_), 1e6 * in_seconds(length), ticket));
  }
  file.write("\n]}\n");
  file.commit();
}

}  // namespace stoker::detail
