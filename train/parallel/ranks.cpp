#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/optional_module.h>
#include <stoker/device/resources.h>
#include <stoker/tensor/autograd.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/train/ranks.h>

#include <algorithm>
#include <cstring>

namespace stoker {

Ranks::Ranks(std::shared_ptr<Transport> transport)
    : transport_(std::move(transport)), place_(transport_->place()) {}

Ranks Ranks::launched() {
  static const Ranks all = [] {
    if (launched_ranks() == 1) return Ranks();
    using Join = Transport*(std::chrono::duration<double>);
    // It lasts until MPI is shut down, at exit.
    const Ranks joined(
        {std::shared_ptr<void>(), load_module<Join>("mpi", "stoker_join_mpi")(
                                      seconds_in_environment("STOKER_RANK_TIMEOUT", 60))});
    if (joined.size() == 1) {
      fail(
          "this is one of {} processes, but MPI finds no others; start them with mpirun, or srun "
          "--mpi=pmix. The command trains alone with --rank 0 --world-size 1",
          launched_ranks());
    }
    return joined;
  }();
  return all;
}

std::vector<std::string> Ranks::gather(const std::string& own) const {
  if (!transport_) return {own};
  const auto sizes = gather(own.size());
  std::string padded = own;
  padded.resize(std::ranges::max(sizes));
  std::string joined(padded.size() * size(), '\0');
  transport_->gather(std::as_bytes(std::span(padded)), std::as_writable_bytes(std::span(joined)));
  std::vector<std::string> all(size());
  for (int i = 0; i < size(); ++i) all[i] = joined.substr(i * padded.size(), sizes[i]);
  return all;
}

std::vector<Tensor> Ranks::gather(const Tensor& own) const {
  const Tensor host = own.defined() ? own.detach().contiguous().to(Device()) : own;
  if (!transport_) return host.defined() ? std::vector{host} : std::vector<Tensor>();
  const auto layouts =
      gather(host.defined() ? std::optional(Layout::contiguous(host.dtype(), host.shape()))
                            : std::nullopt);
  const auto bytes = host.defined() ? host.bytes() : std::span<std::byte>();
  const auto values =
      gather(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  std::vector<Tensor> all;
  for (int i = 0; i < size(); ++i) {
    if (const auto& layout = layouts[i]) {
      all.push_back(detail::upload_values(*layout, Device(), [&](void* data) {
        std::memcpy(data, values[i].data(), values[i].size());
      }));
    }
  }
  return all;
}

bool Ranks::any(bool own) const {
  return transport_ ? std::ranges::contains(gather(own ? 1 : 0), 1) : own;
}

std::string Ranks::broadcast(std::string text) const {
  text.resize(gather(text.size()).front());
  if (transport_) transport_->broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

void Ranks::broadcast(const Tensor& tensor) const {
  if (!transport_) return;
  const NoGrad no_grad;
  const Tensor host = tensor.detach().contiguous().to(Device());
  transport_->broadcast(host.bytes());
  if (!is_first()) tensor.copy_from(host);
}

}  // namespace stoker
