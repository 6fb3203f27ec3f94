#include <stoker/device/internal/new_backend.h>
#include <stoker/device/remote/session.h>
#include <stoker/device/remote/visit.h>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace stoker::remote {
namespace {

/// The messages that have arrived while earlier ones are being worked on.
class Inbox {
 public:
  void put(Channel::Message message) {
    {
      const std::scoped_lock lock(mutex_);
      bytes_ += with_overhead(std::ssize(message.bytes));
      require(bytes_ <= window_bytes + 2 * most_message_bytes, "it sent far more than its window");
      messages_.push_back(std::move(message));
    }
    changed_.notify_one();
  }

  void end(const std::string& reason) {
    const std::scoped_lock lock(mutex_);
    end_ = reason;
    changed_.notify_one();
  }

  /// Throws once no more will come.
  Channel::Message take(Seconds patience, const std::stop_token& stop) {
    using enum RemoteError::Kind;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, patience, [this] { return end_ || !messages_.empty(); });
    if (end_) throw RemoteError(Lost, *end_);
    if (stop.stop_requested()) refuse(Lost, "the server is stopping");
    if (messages_.empty())
      refuse(Lost, "the client asked for nothing for {:g} s", patience.count());
    auto message = std::move(messages_.front());
    messages_.pop_front();
    bytes_ -= with_overhead(std::ssize(message.bytes));
    return message;
  }

  void wait_for_end(Seconds patience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [this] { return end_.has_value(); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Channel::Message> messages_;
  std::int64_t bytes_ = 0;
  std::optional<std::string> end_;
};

void send_reply(Channel& channel, const Reply& reply) {
  thread_local std::string message;
  append(message, reply);
  channel.send(message);
}

RemoteError serve_until_error(Channel& channel, Inbox& inbox, const ServerOptions& options,
                              Allowance& allowance, const std::stop_token& stop) {
  try {
    Session session(new_backend(options.device), allowance, [&](const Reply& reply) {
      if (!channel.wait_for_room(options.silence)) {
        inbox.end("it takes no replies");
        fail("it takes no replies");
      }
      send_reply(channel, reply);
    });
    for (;;) session.handle(inbox.take(options.idle, stop).bytes);
  } catch (const RemoteError& error) {
    return error;
  } catch (const std::exception& error) {
    return {RemoteError::Kind::Failed, error.what()};
  }
}

}  // namespace

std::string host_visit(std::unique_ptr<Channel> channel, const ServerOptions& options,
                       Allowance& allowance, const std::stop_token& stop) {
  Inbox inbox;
  const auto open = std::move(channel);  // It must go before the inbox does.
  open->start({std::bind_front(&Inbox::put, &inbox), std::bind_front(&Inbox::end, &inbox)});
  const RemoteError reason = serve_until_error(*open, inbox, options, allowance, stop);
  send_reply(*open, reply::Goodbye{{reason.kind(), reason.what()}});
  open->close();
  inbox.wait_for_end(std::chrono::seconds(1));
  return reason.what();
}

}  // namespace stoker::remote
