#include <stoker/dataloader/internal/meter.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>

#include <utility>

namespace stoker::detail {
namespace {

/// About 100 MB of JSON, which Perfetto still opens with ease.
constexpr std::size_t most_spans = 1'000'000;

double in_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

Meter::Meter(int workers, bool traces) : traces_(traces), counts_{.workers = workers} {}

void Meter::begin_pass() { pass_start_ = Clock::now(); }

void Meter::end_pass() {
  if (pass_start_) in_passes_ += Clock::now() - *pass_start_;
  pass_start_.reset();
}

void Meter::count(Envelope& envelope, std::int64_t samples, Clock::duration waited) {
  const auto wait = waited - std::exchange(waited_, waited);
  if (counts_.batches++ == 0) counts_.first_batch_seconds = statistics().seconds;
  counts_.samples += samples;
  counts_.waits.add(wait);
  effort_ += envelope.effort;
  if (!traces_ || spans_.size() >= most_spans) return;
  spans_.insert(spans_.end(), envelope.spans.begin(), envelope.spans.end());
  spans_.push_back({"wait", -1, envelope.ticket, Clock::now() - wait, wait});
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
  return result;
}

void Meter::write_trace(const std::filesystem::path& path) const {
  if (!traces_) fail("there is no trace to write; make the loader with the option trace");
  AtomicFile file(path);
  file.write(
      R"({"traceEvents":[{"ph":"M","name":"process_name","pid":1,"args":{"name":"stoker"}})");
  for (int worker = -1; worker < std::max(counts_.workers, 1); ++worker) {
    file.write(
        fmt::format(",\n"
                    R"({{"ph":"M","name":"thread_name","pid":1,"tid":{},"args":{{"name":"{}"}}}})",
                    worker + 2, worker < 0 ? "consumer" : fmt::format("worker {}", worker)));
  }
  for (const auto& [name, worker, ticket, start, length] : spans_) {
    file.write(fmt::format(
        ",\n"
        R"({{"ph":"X","name":"{}","pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"batch":{}}}}})",
        name, worker + 2, 1e6 * in_seconds(start - made_), 1e6 * in_seconds(length), ticket));
  }
  file.write("\n]}\n");
  file.commit();
}

}  // namespace stoker::detail
