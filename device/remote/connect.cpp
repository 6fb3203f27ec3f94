#include <stoker/device/remote/socket_channel.h>

#include <boost/asio/connect.hpp>

namespace stoker::remote {
namespace {

void check_refusal(const Address& address, beast::http::status status) {
  using enum RemoteError::Kind;
  using Status = beast::http::status;
  if (status == Status::unauthorized)
    refuse(Unauthorised, "{} refused the token; set STOKER_REMOTE_TOKEN to the server's",
           address.text());
  if (status == Status::upgrade_required)
    refuse(Version, "{} does not speak {}; use the same Stoker on both sides", address.text(),
           protocol_name);
  if (status == Status::service_unavailable)
    refuse(Busy, "{} has as many clients as it takes; try again later", address.text());
}

template <class Layer>
std::unique_ptr<Channel> call(std::unique_ptr<SocketChannel<Layer>> channel, const Address& address,
                              const std::string& token, Seconds timeout) {
  const auto check = [&](beast::error_code error, std::string_view advice) {
    if (error)
      refuse(RemoteError::Kind::Lost, "cannot reach {}: {}; {}", address.text(), error.message(),
             advice);
  };
  auto& stream = channel->stream();
  beast::error_code error;
  const auto endpoints = Tcp::resolver(stream.get_executor())
                             .resolve(address.host, std::to_string(address.port), error);
  check(error, "check the host's name");
  check(channel->await([&](auto done) { asio::async_connect(channel->socket(), endpoints, done); }),
        "start 'stoker serve' there");
  if constexpr (std::same_as<Layer, Tls>) {
    SSL* ssl = stream.next_layer().native_handle();
    if (SSL_set1_host(ssl, address.host.c_str()) != 1)
      fail("TLS cannot verify the name {}", address.host);
    SSL_set_tlsext_host_name(ssl, address.host.c_str());
    error =
        channel->await([&](auto done) { stream.next_layer().async_handshake(Tls::client, done); });
    if (const auto verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
      refuse(RemoteError::Kind::Lost,
             "cannot trust {}: {}; STOKER_REMOTE_CA can name the certificate that vouches for it",
             address.text(), X509_verify_cert_error_string(verdict));
    }
    check(error, "if it has no TLS, write ws://");
  }
  stream.set_option(
      beast::websocket::stream_base::decorator([&](beast::websocket::request_type& request) {
        request.set(beast::http::field::sec_websocket_protocol, protocol_name);
        if (!token.empty()) request.set(beast::http::field::authorization, "Bearer " + token);
      }));
  beast::websocket::response_type response;
  error = channel->await(
      [&](auto done) { stream.async_handshake(response, address.authority(), "/", done); });
  check_refusal(address, response.result());
  check(error, address.has_tls ? "is it a Stoker server?" : "if it has TLS, write wss://");
  if (std::string_view(response[beast::http::field::sec_websocket_protocol]) != protocol_name)
    check_refusal(address, beast::http::status::upgrade_required);
  channel->bear_silence_for(timeout);
  return channel;
}

}  // namespace

std::unique_ptr<Channel> connect(const Address& address, const Credentials& credentials,
                                 Seconds timeout) {
  if (!address.has_tls)
    return call(std::make_unique<SocketChannel<Tcp::socket>>(timeout), address, credentials.token,
                timeout);
  asio::ssl::context tls(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  tls.set_verify_mode(asio::ssl::verify_peer);
  if (credentials.authority_file.empty()) {
    tls.set_default_verify_paths();
  } else if (SSL_CTX_load_verify_file(tls.native_handle(), credentials.authority_file.c_str()) !=
             1) {
    fail("STOKER_REMOTE_CA is {}, which is no PEM file of certificates",
         credentials.authority_file);
  }
  return call(std::make_unique<SocketChannel<Tls>>(timeout, tls), address, credentials.token,
              timeout);
}

}  // namespace stoker::remote
