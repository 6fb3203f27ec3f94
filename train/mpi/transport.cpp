#include <stoker/device/internal/fail.h>
#include <stoker/train/ranks.h>

#include <mpi.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <print>
#include <thread>

namespace stoker {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// For a rank that lives but never arrives, such as one that hangs on a disk. It is a multiple of
/// the time-out.
constexpr int longest_wait = 60;

/// MPI's own handler ends the job with a message on any error, so no call's status is looked at.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(Seconds timeout) : timeout_(timeout) {
    int is_hosts = 0;
    int threading = 0;
    MPI_Initialized(&is_hosts);
    is_hosts != 0 ? MPI_Query_thread(&threading)
                  : MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    if (threading < (is_hosts != 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED))
      fail("a program that starts MPI itself must ask for MPI_THREAD_MULTIPLE");
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &place_.rank);
    MPI_Comm_size(ranks_, &place_.size);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place_.local_rank);
    MPI_Comm_free(&machine);
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });

    // MPI_Finalize begins by deleting this attribute, whoever calls it.
    int key = 0;
    MPI_Comm_create_keyval(
        MPI_COMM_NULL_COPY_FN,
        [](MPI_Comm, int, void* self, void*) {
          static_cast<MpiTransport*>(self)->leave();
          return MPI_SUCCESS;
        },
        &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
    if (is_hosts == 0) on_exit(finish_at_exit, this);
  }

  Place place() const override { return place_; }

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    if (own.size() > INT32_MAX) fail("a rank cannot share {} bytes at once", own.size());
    const auto count = static_cast<int>(own.size());
    complete([&](MPI_Request* request) {
      MPI_Iallgather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, ranks_, request);
    });
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_parts(bytes, [this](std::byte* data, int count, MPI_Request* request) {
      MPI_Ibcast(data, count, MPI_BYTE, 0, ranks_, request);
    });
    finish_sums();
  }

  void start_sum(const Tensor& values) override {
    in_parts(being_summed_.emplace_back(values).data<float>(),
             [this](float* data, int count, MPI_Request* request) {
               MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, ranks_, request);
             });
    has_requests_.notify_one();
  }

  void finish_sums() override {
    for (const auto start = Clock::now(); !advance();) {
      const auto waited = Clock::now() - start;
      if (waited > longest_wait * timeout_)
        end_job("the other ranks have kept it waiting", longest_wait * timeout_);
      // A sleep is too coarse for the usual wait, and a spin would starve a rank that is behind.
      waited < std::chrono::milliseconds(20)
          ? std::this_thread::yield()
          : std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    being_summed_.clear();
  }

 private:
  template <class T, class Start>
  void in_parts(std::span<T> all, const Start& start) {
    constexpr std::size_t most = 1 << 28;
    const std::scoped_lock lock(mutex_);
    for (std::size_t done = 0; done < all.size(); done += most)
      start(&all[done], static_cast<int>(std::min(most, all.size() - done)),
            &requests_.emplace_back());
  }

  template <class Start>
  void complete(const Start& start) {
    {
      const std::scoped_lock lock(mutex_);
      start(&requests_.emplace_back());
    }
    finish_sums();
  }

  /// MPI moves data only during its calls. Gives whether all requests are done.
  bool advance() {
    const std::scoped_lock lock(mutex_);
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) requests_.clear();
    return done != 0;
  }

  /// Keeps sums moving while the backward pass runs. Each rank also tells the next that it lives.
  /// Silence is counted in beats, so a job that is suspended as a whole goes on afterwards.
  void watch(const std::stop_token& stop) {
    constexpr int beats_in_timeout = 20;
    const auto beat = std::chrono::ceil<Clock::duration>(timeout_ / beats_in_timeout);
    const int before = (place_.rank + place_.size - 1) % place_.size;
    int missed = 0;
    for (auto next_beat = Clock::now(); !stop.stop_requested();) {
      if (!advance()) std::this_thread::sleep_for(std::chrono::microseconds(500));
      std::unique_lock lock(mutex_);
      has_requests_.wait_until(lock, stop, next_beat, [this] { return !requests_.empty(); });
      if (Clock::now() < next_beat) continue;
      next_beat = Clock::now() + beat;
      missed = exchange_beats(before) ? 0 : missed + 1;
      lock.unlock();
      if (missed > beats_in_timeout)
        end_job(std::format("rank {} has been silent", before), timeout_);
    }
  }

  bool exchange_beats(int before) const {
    MPI_Request sent = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, (place_.rank + 1) % place_.size, 0, ranks_, &sent);
    MPI_Request_free(&sent);
    for (bool has_heard = false;;
         has_heard = true) {  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
      int has_come = 0;
      MPI_Iprobe(before, 0, ranks_, &has_come, MPI_STATUS_IGNORE);
      if (has_come == 0) return has_heard;
      MPI_Recv(nullptr, 0, MPI_BYTE, before, 0, ranks_, MPI_STATUS_IGNORE);
    }
  }

  void end_job(std::string_view what, Seconds time) {
    std::println(stderr,
                 "stoker: rank {} ends the job, since {} for {:g} s; a run goes on from its last "
                 "checkpoint with --resume",
                 place_.rank, what, time.count());
    const std::scoped_lock lock(mutex_);
    MPI_Abort(ranks_, 1);
  }

  /// The beats go on until all have come this far.
  void leave() {
    if (!watcher_.joinable()) return;
    complete([this](MPI_Request* request) { MPI_Ibarrier(ranks_, request); });
    watcher_ = {};
  }

  /// A rank that fails must not wait for the others. Leaving without MPI_Finalize ends them too.
  static void finish_at_exit(int status, void* self) {
    auto& transport = *static_cast<MpiTransport*>(self);
    if (status != 0) {
      transport.watcher_ = {};
      return;
    }
    transport.leave();
    MPI_Finalize();
  }

  Seconds timeout_;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  Place place_;
  std::vector<Tensor> being_summed_;  // They must outlast a fit that an error ends.
  std::mutex mutex_;                  // For all of MPI.
  std::condition_variable_any has_requests_;
  std::vector<MPI_Request> requests_;
  std::jthread watcher_;
};

}  // namespace
}  // namespace stoker

extern "C" [[gnu::visibility("default")]] stoker::Transport* stoker_join_mpi(
    std::chrono::duration<double> timeout) {
  return new stoker::MpiTransport(timeout);
}
