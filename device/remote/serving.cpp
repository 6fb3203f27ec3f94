#include <stoker/device/device.h>
#include <stoker/device/remote/visit.h>
#include <stoker/device/resources.h>

#include <list>
#include <thread>

namespace stoker::remote {
namespace {

/// Beside the clients. Strangers who say nothing thus never take a client's place.
constexpr int most_handshakes = 64;

Allowance allowance_for(const ServerOptions& options) {
  if (options.clients < 1 || options.memory_bytes.value_or(1) < 1 ||
      !(std::min(options.silence, options.idle).count() > 0 &&
        std::max(options.silence, options.idle).count() <= 1e9))
    fail("a server's limits must be positive, and its times at most 1e9 s");
  const auto memory = Device(options.device).backend().memory();
  const auto free = memory ? memory->free : available_memory();
  const auto each = options.memory_bytes.value_or(free / 2);
  return {each, std::max(each, free / 4 * 3)};
}

class SocketServer final : public Server {
 public:
  explicit SocketServer(ServerOptions options)
      : options_(std::move(options)),
        allowance_(allowance_for(options_)),
        listener_(Listener::open(options_)),
        acceptor_([this](const std::stop_token& stop) { accept_until(stop); }) {}

  std::string address() const override { return listener_->address().text(); }

 private:
  struct Guest {
    std::atomic<bool> has_left = false;
    std::jthread thread;
  };

  void log(const std::string& line) const {
    if (options_.log) options_.log(line);
  }

  void accept_until(const std::stop_token& stop) {
    std::list<Guest> guests;
    while (!stop.stop_requested()) {
      std::erase_if(guests, [](const Guest& guest) { return guest.has_left.load(); });
      try {
        auto caller = listener_->accept();
        if (!caller || std::ssize(guests) - clients_ >= most_handshakes) continue;
        std::list<Guest> added(1);
        added.front().thread =
            std::jthread([this, &guest = added.front(), stop, caller = std::move(*caller)] {
              attend(caller, stop);
              guest.has_left = true;
            });
        guests.splice(guests.end(), added);
      } catch (const std::exception& error) {  // Such as too many open files.
        log(std::format("Cannot accept a caller: {}", error.what()));
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    }
  }

  void attend(const Listener::Caller& caller, const std::stop_token& stop) {
    bool is_counted = false;
    std::string outcome;
    try {
      auto channel = caller.greet([&] {
        is_counted = true;
        return ++clients_ <= options_.clients;
      });
      log(caller.address + " came");
      outcome = " left: " + host_visit(std::move(channel), options_, allowance_, stop);
    } catch (const std::exception& error) {
      outcome = std::format(" was refused: {}", error.what());
    }
    if (is_counted) --clients_;
    log(caller.address + outcome);
  }

  ServerOptions options_;
  Allowance allowance_;
  std::unique_ptr<Listener> listener_;
  std::atomic<int> clients_ = 0;
  std::jthread acceptor_;
};

}  // namespace
}  // namespace stoker::remote

extern "C" [[gnu::visibility("default")]] stoker::Server* stoker_serve(
    const stoker::ServerOptions& options) {
  return new stoker::remote::SocketServer(options);
}
