#include <stoker/dataloader/internal/saved_state.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/internal/task_step.h>
#include <stoker/train/parallel/feed.h>

namespace stoker {
namespace {

RecordBatch first_rows(const RecordBatch& batch, std::int64_t count) {
  RecordBatch kept{{}, {batch.indices.begin(), batch.indices.begin() + count}};
  for (const auto& [name, tensor] : batch) kept.add(name, tensor.slice(0, 0, count));
  return kept;
}

}  // namespace

void require_ranks(const DataLoader<>& loader, const Ranks& ranks) {
  const LoaderOptions& options = loader.options();
  if (ranks.size() > 1 && (options.rank != ranks.rank() || options.world_size != ranks.size()))
    fail("this is rank {} of {}; give its loaders that rank and world_size", ranks.rank(),
         ranks.size());
}

Feed::Feed(DataLoader<>& loader, std::vector<Device> devices, Ranks ranks)
    : loader_(loader), devices_(std::move(devices)), ranks_(std::move(ranks)) {
  require_ranks(loader, ranks_);
}

void Feed::begin_pass() {
  is_at_end_ = false;
  if (dealer_) {
    dealer_->restart();
  } else if (devices_.size() > 1) {
    // A device that is lost says so itself, and one that is slow is only slow.
    dealer_.emplace(
        loader_, devices_,
        MultiDeviceOptions{.tail = loader_.options().drop_last ? Tail::Drop : Tail::Keep,
                           .timeout = {}});
  }
}

void Feed::end_pass() {
  round_.batches.clear();
  pass_.reset();
}

const Round* Feed::next() {
  round_.batches.clear();  // First, so that a worker can have their memory.
  if (dealer_) {
    take_from(*dealer_);
  } else {
    if (!pass_) {
      pass_ = loader_.begin();
    } else if (*pass_ != loader_.end()) {
      ++*pass_;
    }
    if (*pass_ != loader_.end()) round_.batches.push_back(std::move(**pass_));
  }
  round_.samples = round_.rows = 0;
  for (const auto& batch : round_.batches) {
    round_.samples += batch.size();
    round_.rows += TaskStep::rows_in(batch);
  }
  if (ranks_.size() > 1) agree_with_ranks();
  samples_done_ = round_.samples == 0 || is_at_end_ ? 0 : samples_done_ + round_.samples;
  return round_.samples > 0 ? &round_ : nullptr;
}

void Feed::take_from(MultiDeviceIterator<>& dealer) {
  const auto start = std::chrono::steady_clock::now();
  round_.batches = dealer.next_all().value_or(std::vector<RecordBatch>());
  // A state is the loader's only after a whole round, or once every device has seen the end.
  is_at_end_ = round_.batches.size() < devices_.size();
  if (is_at_end_) dealer.next_all();
  waited_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// To give all ranks equal steps, the loader fills the last with samples that it has given before.
/// They come last, and would count twice.
void Feed::agree_with_ranks() {
  struct Part {
    std::int64_t samples, rows, done;
  };
  const auto parts =
      ranks_.gather(Part{round_.samples, round_.rows, loader_.progress().items_done});
  auto left = std::ranges::max(parts, {}, &Part::done).done - samples_done_;
  round_.samples = round_.rows = 0;
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    const auto samples = std::min(parts[rank].samples, left);
    const bool is_whole = samples == parts[rank].samples;
    left -= samples;
    round_.samples += samples;
    round_.rows += is_whole ? parts[rank].rows : samples;
    if (is_whole || rank != ranks_.rank()) continue;
    round_.batches = samples > 0 ? std::vector{first_rows(round_.batches[0], samples)}
                                 : std::vector<RecordBatch>();
  }
}

std::int64_t Feed::rounds() const {
  const auto devices = std::ssize(devices_);
  const auto own =
      loader_.options().drop_last ? loader_.size() / devices : ceil_div(loader_.size(), devices);
  return std::ranges::max(ranks_.gather(own));
}

double Feed::share_done() const {
  return (dealer_ ? dealer_->progress() : loader_.progress()).share();
}

double Feed::wait_seconds() const { return dealer_ ? waited_ : loader_.statistics().wait_seconds; }

std::string Feed::state() const {
  return dealer_ ? detail::FeedState::read(dealer_->state()).loader : loader_.state();
}

void Feed::load_state(std::string_view state, std::int64_t samples_done) {
  loader_.load_state(state);
  samples_done_ = samples_done;
}

void Feed::give_back() {
  if (dealer_) loader_.load_state(state());
}

}  // namespace stoker
