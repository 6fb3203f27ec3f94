#include <stoker/device/remote/socket_channel.h>

#include <openssl/crypto.h>
#include <poll.h>

namespace stoker::remote {
namespace {

namespace http = beast::http;
using Greeting = http::request<http::empty_body>;

constexpr std::chrono::seconds handshake_time(10);
constexpr std::size_t shortest_token = 16;

struct Refusal {
  http::status status;
  const char* reason;
};

std::optional<Refusal> judge(const Greeting& greeting, const std::string& token) {
  // Any page that the operator opens could otherwise reach a server on loopback.
  if (greeting.count(http::field::origin) > 0)
    return {{http::status::forbidden, "it is a browser's page"}};
  const std::string_view given = greeting[http::field::authorization];
  const std::string wanted = "Bearer " + token;
  if (!token.empty() && (given.size() != wanted.size() ||
                         CRYPTO_memcmp(given.data(), wanted.data(), given.size()) != 0))
    return {{http::status::unauthorized, "its token is wrong"}};
  if (!beast::websocket::is_upgrade(greeting) ||
      std::string_view(greeting[http::field::sec_websocket_protocol]) != protocol_name)
    return {{http::status::upgrade_required, "it speaks another protocol"}};
  return std::nullopt;
}

void require_safety(const ServerOptions& options, const asio::ip::address& address) {
  if (options.certificate.empty() != options.key.empty())
    fail("TLS needs both a certificate and a key");
  if (!options.token.empty() && (options.token.size() < shortest_token || !is_token(options.token)))
    fail(
        "the token must be one word of {} to 1,000 ASCII characters; 'openssl rand -hex 16' makes "
        "one",
        shortest_token);
  if (address.is_loopback()) return;
  if (options.token.empty())
    fail("other machines can reach {}, so it needs a token; give --token-file", options.listen);
  if (options.certificate.empty() && !options.waive_tls) {
    fail(
        "other machines can reach {}, so it needs TLS; give --cert and --key, or --insecure-no-tls "
        "to send the token and all data in the clear",
        options.listen);
  }
}

class SocketListener final : public Listener {
 public:
  explicit SocketListener(ServerOptions options)
      : options_(std::move(options)),
        address_(
            Address::parse((options_.certificate.empty() ? "ws://" : "wss://") + options_.listen)) {
    const Tcp::endpoint endpoint =
        *Tcp::resolver(io_).resolve(address_.host, std::to_string(address_.port)).begin();
    require_safety(options_, endpoint.address());
    if (address_.has_tls) load_certificate();
    acceptor_ = Tcp::acceptor(io_, endpoint);
    acceptor_.non_blocking(true);
    address_.port = acceptor_.local_endpoint().port();
  }

  Address address() const override { return address_; }

  std::optional<Caller> accept() override {
    pollfd waiting{acceptor_.native_handle(), POLLIN, 0};
    if (poll(&waiting, 1, 100) <= 0) return std::nullopt;
    const auto socket = std::make_shared<Tcp::socket>(io_);
    Tcp::endpoint peer;
    acceptor_.accept(*socket, peer);
    return Caller{Address{false, peer.address().to_string(), peer.port()}.authority(),
                  [this, socket](const auto& admit) {
                    return address_.has_tls
                               ? greet(std::make_unique<SocketChannel<Tls>>(handshake_time, tls_),
                                       *socket, admit)
                               : greet(std::make_unique<SocketChannel<Tcp::socket>>(handshake_time),
                                       *socket, admit);
                  }};
  }

 private:
  void load_certificate() {
    SSL_CTX* context = tls_.native_handle();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    if (SSL_CTX_use_certificate_chain_file(context, options_.certificate.c_str()) != 1)
      fail("{} is no PEM file with a certificate", options_.certificate);
    if (SSL_CTX_use_PrivateKey_file(context, options_.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
      fail("{} is no PEM file with the key of {}", options_.key, options_.certificate);
  }

  template <class Layer>
  std::unique_ptr<Channel> greet(std::unique_ptr<SocketChannel<Layer>> channel, Tcp::socket& socket,
                                 const std::function<bool()>& admit) const {
    const auto step = [&](const auto& start) {
      if (const auto error = channel->await(start))
        fail("its handshake failed: {}", error.message());
    };
    const auto protocol = socket.local_endpoint().protocol();
    channel->socket().assign(protocol, socket.release());
    auto& stream = channel->stream();
    if constexpr (std::same_as<Layer, Tls>)
      step([&](auto done) { stream.next_layer().async_handshake(Tls::server, done); });
    beast::flat_buffer buffer;
    Greeting greeting;  // Beast refuses a header of over 8 kB.
    step([&](auto done) { http::async_read(stream.next_layer(), buffer, greeting, done); });
    auto refusal = judge(greeting, options_.token);
    if (!refusal && !admit()) refusal = {http::status::service_unavailable, "the server is full"};
    if (refusal) {
      http::response<http::empty_body> response(refusal->status, 11);
      response.set(http::field::sec_websocket_protocol, protocol_name);
      response.keep_alive(false);
      response.prepare_payload();
      step([&](auto done) { http::async_write(stream.next_layer(), response, done); });
      throw Error(refusal->reason);
    }
    stream.set_option(
        beast::websocket::stream_base::decorator([](beast::websocket::response_type& response) {
          response.set(http::field::sec_websocket_protocol, protocol_name);
        }));
    step([&](auto done) { stream.async_accept(greeting, done); });
    channel->bear_silence_for(options_.silence);
    return channel;
  }

  ServerOptions options_;
  Address address_;
  asio::io_context io_;
  asio::ssl::context tls_{asio::ssl::context::tls_server};
  Tcp::acceptor acceptor_{io_};
};

}  // namespace

std::unique_ptr<Listener> Listener::open(const ServerOptions& options) {
  try {
    return std::make_unique<SocketListener>(options);
  } catch (const boost::system::system_error& error) {
    fail("cannot listen on {}: {}", options.listen, error.code().message());
  }
}

}  // namespace stoker::remote
