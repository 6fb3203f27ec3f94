// Two ranks on NCCL follow one GPU. With a single GPU, they tell NCCL that they are on two
// machines.
#include <stoker/device/gpus.h>

#include "support/paired_transport.h"
#include "support/small_fit.h"

#include <sys/wait.h>

#include <print>

namespace {

using namespace stoker;

bool follows(const test::SmallFit::Result& found, const test::SmallFit::Result& alone) {
  const float gap = max(abs(Tensor::from(found.weights) - Tensor::from(alone.weights))).item();
  std::println("summed by {}, the weights are within {:g} of one GPU's", found.progress.summed_by,
               gap);
  return found.progress.summed_by == "NCCL" && gap < 1e-4;
}

int run_rank(int rank, int socket) {
  constexpr int skipped = 77;
  const auto gpus = gpu_models().size();
  if (gpus == 0) {
    std::println("skipped: there is no GPU");
    return skipped;
  }
  if (gpus == 1) {
    setenv("NCCL_HOSTID", std::format("rank-{}", rank).c_str(), 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  }
  const Device gpu(std::format("cuda:{}", rank % gpus));
  const Ranks ranks(std::make_shared<test::PairedTransport>(rank, socket));
  bool passed = true;
  for (const std::int64_t accumulate : {1, 2}) {
    const test::SmallFit fit{.samples = 49, .options = {.epochs = 3, .accumulate = accumulate}};
    const auto alone = fit.run({gpu});
    passed &= follows(fit.run({gpu}, ranks), alone);
    if (gpus > 1 && rank == 0) passed &= follows(fit.run({gpu, Device("cuda:1")}), alone);
  }
  return passed ? 0 : 1;
}

}  // namespace

int main() try {
  const auto sockets = test::PairedTransport::sockets();
  const int rank = fork() == 0 ? 1 : 0;
  close(sockets.at(1 - rank));
  const int own = run_rank(rank, sockets.at(rank));
  int other = 0;
  if (rank == 0) wait(&other);
  return own == 0 && other != 0 ? 1 : own;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
