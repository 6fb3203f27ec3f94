// remote_upload ADDRESS: the rate of uploads to a server on this machine, beside a bare TCP
// socket's.
#include <stoker/loader.h>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <print>
#include <thread>

namespace {

using namespace stoker;

/// In GB/s, over a second.
double rate_of(std::int64_t bytes, const std::function<void()>& send_one,
               const std::function<void()>& finish) {
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  double sent = 0;
  for (; seconds() < 1; sent += static_cast<double>(bytes)) send_one();
  finish();
  return sent / seconds() / 1e9;
}

/// From the tensor into an array of its size.
double bare_rate(const Tensor& tensor) {
  const auto check = [](auto status) {
    return status >= 0 ? status : throw Error("a socket call failed");
  };
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  const int listener = check(socket(AF_INET, SOCK_STREAM, 0));
  const int sender = check(socket(AF_INET, SOCK_STREAM, 0));
  check(bind(listener, name, length) | listen(listener, 1));
  check(getsockname(listener, name, &length));
  check(connect(sender, name, length));
  const int receiver = check(accept(listener, nullptr, nullptr));
  const auto source = tensor.bytes();
  const Tensor target = tensor.clone();
  std::jthread reader([&] {
    while (recv(receiver, target.bytes().data(), source.size(), MSG_WAITALL) > 0) continue;
  });
  const double rate = rate_of(
      tensor.count(), [&] { check(send(sender, source.data(), source.size(), 0)); },
      [&] {
        shutdown(sender, SHUT_WR);
        reader.join();
      });
  for (const int end : {listener, sender, receiver}) close(end);
  return rate;
}

}  // namespace

int main(int count, char** arguments) try {
  const Device device(count > 1 ? arguments[1] : "remote");
  for (const std::int64_t bytes : {128 * 28 * 28, 64 * 3 * 224 * 224, 100'000'000}) {
    const Tensor tensor = ones({bytes}, DType::UInt8);
    std::array<double, 3> ours{};
    std::array<double, 3> bare{};
    for (int round = 0; round < 3; ++round) {
      ours.at(round) = rate_of(bytes, [&] { tensor.to(device); }, [&] { device.synchronize(); });
      bare.at(round) = bare_rate(tensor);
    }
    std::ranges::sort(ours);
    std::ranges::sort(bare);
    std::println("{:>11} bytes: {:.2f} GB/s, {:.0f}% of a bare socket's {:.2f}", bytes, ours[1],
                 100 * ours[1] / bare[1], bare[1]);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
