#pragma once

#include <stoker/device/remote/channel.h>
#include <stoker/device/remote/spares.h>

#include <boost/asio/ssl.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/ssl.hpp>
#include <boost/beast/websocket.hpp>
#include <boost/beast/websocket/ssl.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace stoker::remote {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;
using Tls = beast::ssl_stream<Tcp::socket>;

/// `Layer` is `Tcp::socket` or `Tls`.
template <class Layer>
class SocketChannel final : public Channel {
 public:
  using Clock = std::chrono::steady_clock;

  /// The handshake must be over within `patience`.
  template <class... Context>
  explicit SocketChannel(Seconds patience, Context&... tls)
      : deadline_(Clock::now() + std::chrono::ceil<Clock::duration>(patience)),
        stream_(io_, tls...) {
    stream_.binary(true);
    stream_.auto_fragment(false);
    stream_.read_message_max(most_message_bytes);
    // What is masked at once stays in cache, and with its header is as much as Asio sends at once.
    stream_.write_buffer_bytes((64 << 10) - 128);
  }

  ~SocketChannel() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  beast::websocket::stream<Layer>& stream() { return stream_; }
  Tcp::socket& socket() { return beast::get_lowest_layer(stream_); }

  /// Runs one step of the handshake. After a time-out, the channel is of no more use.
  template <class Start>
  beast::error_code await(const Start& start) {
    const auto result = std::make_shared<std::optional<beast::error_code>>();
    start([result](beast::error_code error, auto&&...) { *result = error; });
    io_.restart();
    while (!*result && io_.run_one_until(deadline_) > 0) continue;
    return result->value_or(beast::error::timeout);
  }

  /// Once the handshake is over.
  void bear_silence_for(Seconds silence) {
    const auto limit = std::chrono::ceil<Clock::duration>(silence);
    stream_.set_option(beast::websocket::stream_base::timeout{limit, limit, true});
    socket().set_option(Tcp::no_delay(true));
  }

  void start(Callbacks callbacks) override {
    callbacks_ = std::move(callbacks);
    io_.restart();
    read();
    thread_ = std::thread([this] {
      try {
        io_.run();
      } catch (const std::exception& error) {
        end(error.what());
      }
    });
  }

  void send(std::string& message) override {
    // A short one is copied, so that it does not hold on to a chunk's room.
    std::string taken = Spares<std::string>::is_for(message.size())
                            ? std::exchange(message, spare_messages_.take())
                            : message;
    message.clear();
    const std::scoped_lock lock(mutex_);
    if (has_ended_ || is_closing_) return;
    unsent_bytes_ += with_overhead(std::ssize(taken));
    unsent_.push_back(std::move(taken));
    if (unsent_.size() == 1) asio::post(io_, [this] { write(); });
  }

  bool wait_for_room(Seconds patience) override {
    std::unique_lock lock(mutex_);
    return unsent_bytes_ < 4 * few_bytes ||
           has_room_.wait_for(
               lock, patience, [this] { return has_ended_ || unsent_bytes_ <= few_bytes; });
  }

  void soon(std::function<void()> action) override {
    const auto timer = std::make_shared<asio::steady_timer>(io_, std::chrono::milliseconds(1));
    timer->async_wait([timer, action = std::move(action)](beast::error_code) { action(); });
  }

  void close() override {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(is_closing_, true) && unsent_.empty()) asio::post(io_, [this] { write(); });
  }

 private:
  /// A sender that has had to wait is woken with so much left, and so seldom.
  static constexpr std::int64_t few_bytes = 3 * chunk_bytes;

  void read() {
    stream_.async_read(incoming_, [this](beast::error_code error, std::size_t /*size*/) {
      if (error) return end(error == beast::error::timeout ? "it fell silent" : error.message());
      callbacks_.on_message(take_incoming());
      read();
    });
  }

  Message take_incoming() {
    const std::string_view bytes(static_cast<const char*>(incoming_.data().data()),
                                 incoming_.size());
    if (!Spares<beast::flat_buffer>::is_for(bytes.size())) {
      const auto copy = std::make_shared<std::string>(bytes);
      incoming_.clear();
      return {copy, *copy};
    }
    const auto give_back = [spares = spare_buffers_](beast::flat_buffer* used) {
      spares->give(std::move(*std::unique_ptr<beast::flat_buffer>(used)));
    };
    return {{new auto(std::exchange(incoming_, spare_buffers_->take())), give_back}, bytes};
  }

  /// The first message that is left or, with none, the close.
  void write() {
    const std::scoped_lock lock(mutex_);
    if (unsent_.empty())
      return stream_.async_close(beast::websocket::close_code::normal, [](beast::error_code) {});
    stream_.async_write(
        asio::buffer(unsent_.front()), [this](beast::error_code error, std::size_t) {
          if (error) return;  // The read fails too, once it has had all that the other side said.
          std::unique_lock written(mutex_);
          unsent_bytes_ -= with_overhead(std::ssize(unsent_.front()));
          spare_messages_.give(std::move(unsent_.front()));
          unsent_.pop_front();
          const bool has_more = !unsent_.empty() || is_closing_;
          const bool has_few = unsent_bytes_ <= few_bytes;
          written.unlock();
          if (has_few) has_room_.notify_all();
          if (has_more) write();
        });
  }

  void end(const std::string& reason) {
    {
      const std::scoped_lock lock(mutex_);
      has_ended_ = true;
    }
    has_room_.notify_all();
    io_.stop();
    beast::close_socket(socket());
    callbacks_.on_end(reason);
  }

  Clock::time_point deadline_;
  asio::io_context io_{1};
  beast::websocket::stream<Layer> stream_;
  beast::flat_buffer incoming_;
  std::shared_ptr<Spares<beast::flat_buffer>> spare_buffers_ =
      std::make_shared<Spares<beast::flat_buffer>>();
  Spares<std::string> spare_messages_;
  Callbacks callbacks_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::deque<std::string> unsent_;
  std::int64_t unsent_bytes_ = 0;
  bool is_closing_ = false;
  bool has_ended_ = false;
};

}  // namespace stoker::remote
