#include <stoker/device/internal/environment.h>
#include <stoker/device/interrupt.h>
#include <stoker/device/remote/link.h>

#include <algorithm>
#include <cstdlib>

namespace stoker::remote {
namespace {

std::string token_from_environment() {
  const std::string text = environment("STOKER_REMOTE_TOKEN");
  const auto first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return {};
  std::string token = text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
  if (!is_token(token))
    fail("STOKER_REMOTE_TOKEN must be one word of up to 1,000 ASCII characters");
  return token;
}

/// A server's text must not steer the terminal.
std::string harmless(std::string_view text) {
  std::string shown(text.substr(0, 1000));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

}  // namespace

class Link::Answer final : public Download {
 public:
  Answer(std::shared_ptr<Link> link, std::shared_ptr<Awaited> awaited)
      : link_(std::move(link)), awaited_(std::move(awaited)) {}

  bool is_done() override {
    const Lock lock = link_->lock_or_throw();
    return awaited_->is_done || link_->loss_;
  }

  std::span<const std::byte> wait() override {
    Lock lock = link_->lock_or_throw();
    link_->wait(lock, [this] { return awaited_->is_done; });
    if (awaited_->failure) throw RemoteError(*awaited_->failure);
    return std::as_bytes(std::span(awaited_->bytes));
  }

 private:
  std::shared_ptr<Link> link_;
  std::shared_ptr<Awaited> awaited_;
};

Link::Link(const Address& address)
    : name_(address.text()),
      channel_(connect(address, {token_from_environment(), environment("STOKER_REMOTE_CA")},
                       seconds_in_environment("STOKER_REMOTE_TIMEOUT", 30))) {
  channel_->start({[this](const Channel::Message& message) { receive(message.bytes); },
                   [this](const std::string& reason) {
                     const Lock lock(mutex_);
                     lose(RemoteError::Kind::Lost, reason);
                   }});
}

std::shared_ptr<Link> Link::open(const Address& address) {
  // A forked child has neither the thread to join, nor the right to end the connection.
  const std::shared_ptr<Link> link(new Link(address), [](Link* ending) {
    if (!ending->is_forked()) delete ending;
  });
  // Devices are never destroyed, and OpenSSL must not be in use while it cleans up at exit.
  on_exit(
      [](int /*status*/, void* data) {
        const std::unique_ptr<std::weak_ptr<Link>> watched(static_cast<std::weak_ptr<Link>*>(data));
        if (const auto open = watched->lock(); open && !open->is_forked()) open->hang_up();
      },
      new std::weak_ptr(link));
  Lock lock(link->mutex_);
  link->wait(lock, [&] { return link->welcome_.memory_bytes > 0; });
  return link;
}

void Link::hang_up() {
  Lock lock(mutex_);
  channel_->close();
  changed_.wait_for(lock, std::chrono::milliseconds(200), [this] { return loss_.has_value(); });
  lose(RemoteError::Kind::Lost, "the program is ending");
}

bool Link::is_lost() {
  if (is_forked()) return true;
  const Lock lock(mutex_);
  return loss_.has_value();
}

Link::Lock Link::lock_or_throw() {
  if (is_forked())
    refuse(RemoteError::Kind::Lost, "the connection to {} was left behind by fork", name_);
  return Lock(mutex_);
}

template <class Ready>
void Link::wait(Lock& lock, const Ready& is_ready) {
  while (
      !changed_.wait_for(lock, detail::interrupt_interval, [&] { return loss_ || is_ready(); })) {
    lock.unlock();
    detail::check_interrupt();
    lock.lock();
  }
  if (loss_ && !is_ready()) throw RemoteError(*loss_);
}

Link::Lock Link::lock_with_room() {
  while (!is_forked() && !channel_->wait_for_room(detail::interrupt_interval))
    detail::check_interrupt();
  Lock lock = lock_or_throw();
  wait(lock, [this] {
    return !loss_ && unacknowledged_bytes_ < window_bytes &&
           unacknowledged_.size() < most_unacknowledged_;
  });
  return lock;
}

void Link::send(const Request& request, bool urgent) {
  const Lock lock = lock_with_room();
  const auto before = batch_.size();
  append(batch_, request);
  if (std::ssize(batch_) > most_message_bytes) {
    batch_.resize(before);
    fail("a recorded step is over the {} MiB that {} takes in a message", most_message_bytes >> 20,
         name_);
  }
  send_batch(urgent);
}

void Link::let_go(const Request& request) {
  if (is_forked()) return;
  const Lock lock(mutex_);
  if (loss_) return;
  append(batch_, request);
  send_batch(false);
}

std::unique_ptr<Download> Link::ask(const Request& request, std::int64_t bytes) {
  const Lock lock = lock_with_room();
  awaited_.push_back(std::make_shared<Awaited>(static_cast<std::size_t>(bytes)));
  awaited_.back()->bytes.reserve(bytes);
  append(batch_, request);
  flush();
  return std::make_unique<Answer>(shared_from_this(), awaited_.back());
}

void Link::send_batch(bool urgent) {
  if (urgent || std::ssize(batch_) >= chunk_bytes) return flush();
  if (std::exchange(will_flush_, true)) return;
  channel_->soon([this] {
    const Lock lock(mutex_);
    will_flush_ = false;
    if (!batch_.empty()) flush();
  });
}

void Link::flush() {
  unacknowledged_bytes_ +=
      unacknowledged_.emplace_back(Clock::now(), with_overhead(std::ssize(batch_))).second;
  channel_->send(batch_);
}

void Link::receive(std::string_view message) {
  const Reply reply = take_reply(message);
  {
    const Lock lock(mutex_);
    std::visit([this](const auto& chosen) { note(chosen); }, reply);
  }
  changed_.notify_all();
}

void Link::note(const reply::Welcome& welcome) {
  require(welcome_.memory_bytes == 0 && welcome.memory_bytes > 0, "its welcome makes no sense");
  welcome_ = welcome;
}

/// The client gets as far ahead as a long round trip needs, but no further than a quarter of a
/// second of work, which is what a stop must then wait for.
void Link::note(const reply::Acknowledge& /*acknowledge*/) {
  require(!unacknowledged_.empty(), "it acknowledged what was not sent");
  const auto [sent_at, bytes] = unacknowledged_.front();
  const auto delay = Clock::now() - sent_at;
  quickest_ = std::min(quickest_, delay);
  if (delay - quickest_ > std::chrono::milliseconds(250)) {
    most_unacknowledged_ = std::max<std::size_t>(most_unacknowledged_ - 1, 4);
  } else if (2 * unacknowledged_.size() >= most_unacknowledged_) {
    ++most_unacknowledged_;
  }
  unacknowledged_bytes_ -= bytes;
  unacknowledged_.pop_front();
}

Link::Awaited& Link::first_awaited() {
  require(!awaited_.empty(), "it answered what was not asked");
  return *awaited_.front();
}

void Link::note(const reply::Data& data) {
  Awaited& awaited = first_awaited();
  require(data.bytes.size() <= awaited.size - awaited.bytes.size(), "its answer is too long");
  awaited.bytes += data.bytes;
}

void Link::note(const reply::Done& /*done*/) {
  Awaited& awaited = first_awaited();
  require(awaited.failure || awaited.bytes.size() == awaited.size, "its answer is too short");
  awaited.is_done = true;
  awaited_.pop_front();
}

void Link::note(const reply::Failure& failure) {
  first_awaited().failure.emplace(failure.kind, name_ + ": " + harmless(failure.text));
  note(reply::Done{});
}

void Link::lose(RemoteError::Kind kind, std::string_view reason) {
  if (!loss_) loss_.emplace(kind, std::format("lost {}: {}", name_, harmless(reason)));
  changed_.notify_all();
}

}  // namespace stoker::remote
