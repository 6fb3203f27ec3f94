#pragma once

#include <stoker/device/backend.h>
#include <stoker/device/internal/forks.h>
#include <stoker/device/remote/channel.h>
#include <stoker/device/remote/protocol.h>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace stoker::remote {

/// A client's connection. It gathers requests into messages, keeps from running too far ahead of
/// the server, and matches answers to questions. Any thread may call any method.
class Link : public std::enable_shared_from_this<Link> {
 public:
  /// Gives it once the server has said its welcome.
  static std::shared_ptr<Link> open(const Address& address);
  explicit Link(const Address& address);

  const reply::Welcome& welcome() const { return welcome_; }
  /// Then every call but `let_go` throws.
  bool is_lost();

  /// It leaves within a millisecond, or at once if it is `urgent`.
  void send(const Request& request, bool urgent = false);
  /// For destructors: it never waits.
  void let_go(const Request& request);
  /// Sends a request that is answered, with so many bytes.
  std::unique_ptr<Download> ask(const Request& request, std::int64_t bytes);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;
  class Answer;
  struct Awaited {
    std::size_t size;
    std::string bytes = {};
    bool is_done = false;
    std::optional<RemoteError> failure = {};
  };

  bool is_forked() const { return forks_ != fork_count(); }
  Lock lock_or_throw();
  Lock lock_with_room();
  template <class Ready>
  void wait(Lock& lock, const Ready& is_ready);
  /// Now, or within a millisecond.
  void send_batch(bool urgent);
  void flush();
  void hang_up();

  void receive(std::string_view message);
  void note(const reply::Welcome& welcome);
  void note(const reply::Acknowledge& acknowledge);
  void note(const reply::Data& data);
  void note(const reply::Done& done);
  void note(const reply::Failure& failure);
  void note(const reply::Goodbye& goodbye) { lose(goodbye.reason.kind, goodbye.reason.text); }
  Awaited& first_awaited();
  void lose(RemoteError::Kind kind, std::string_view reason);

  std::string name_;
  int forks_ = fork_count();
  reply::Welcome welcome_{};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<RemoteError> loss_;
  std::string batch_;
  bool will_flush_ = false;
  std::deque<std::pair<Clock::time_point, std::int64_t>> unacknowledged_;  // With their sizes.
  std::int64_t unacknowledged_bytes_ = 0;
  std::size_t most_unacknowledged_ = 16;
  Clock::duration quickest_ = Clock::duration::max();
  std::deque<std::shared_ptr<Awaited>> awaited_;

  std::unique_ptr<Channel> channel_;  // Last, so that its thread ends first.
};

}  // namespace stoker::remote
