#pragma once

#include <stoker/train/ranks.h>

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace stoker::test {

/// One of two ranks, which may be threads or processes, with a pair of sockets in place of MPI.
class PairedTransport final : public Transport {
 public:
  static std::array<int, 2> sockets() {
    std::array<int, 2> pair{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()) != 0) throw Error("there are no sockets");
    return pair;
  }

  PairedTransport(int rank, int socket) : rank_(rank), socket_(socket) {}
  PairedTransport(const PairedTransport&) = delete;
  PairedTransport& operator=(const PairedTransport&) = delete;
  ~PairedTransport() override { close(socket_); }

  Place place() const override { return {rank_, 2, rank_}; }

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    std::ranges::copy(own, all.subspan(rank_ * own.size()).begin());
    broadcast(all.first(own.size()));
    pass(all.last(own.size()), 1);
  }
  void broadcast(std::span<std::byte> bytes) override { pass(bytes, 0); }

  /// As late as may be, so that whoever reads a sum too soon is found out.
  void start_sum(const Tensor& values) override { started_.push_back(values); }
  void finish_sums() override {
    for (const Tensor& tensor : std::exchange(started_, {})) {
      const auto values = tensor.data<float>();
      std::vector<float> both(2 * values.size());
      gather(std::as_bytes(values), std::as_writable_bytes(std::span(both)));
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = both[i] + both[values.size() + i];
    }
  }

 private:
  void pass(std::span<std::byte> bytes, int from) const {
    if (bytes.empty()) return;
    const auto moved = rank_ == from ? send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL)
                                     : recv(socket_, bytes.data(), bytes.size(), MSG_WAITALL);
    if (moved != std::ssize(bytes)) throw Error("the other rank has gone");
  }

  int rank_;
  int socket_;
  std::vector<Tensor> started_;
};

}  // namespace stoker::test
