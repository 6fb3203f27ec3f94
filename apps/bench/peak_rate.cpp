// Prints the GFLOP/s of float32 multiply-adds that stay in registers, on every core.

#include <stoker/device/cpu/lanes.h>
#include <stoker/device/cpu/parallel.h>
#include <stoker/device/resources.h>

#include <array>
#include <atomic>
#include <chrono>
#include <iostream>

int main() {
  using namespace stoker::cpu;
  constexpr std::int64_t rounds = 500'000'000;
  constexpr int chains = 12;  // Enough to hide each one's latency.
  std::atomic<double> operations = 0;
  const auto start = std::chrono::steady_clock::now();
  parallel_for(stoker::thread_budget(), [&](std::int64_t task) {
    with_lanes([&]<int Count>(Width<Count>) {
      std::array<Lanes<Count>, chains> sums{};
      for (int i = 0; i < chains; ++i) sums[i] += static_cast<float>(task + i);
      for (std::int64_t round = 0; round < rounds; ++round) {
        for (auto& sum : sums) sum = sum * 0.75F + 1;
      }
      for (const auto& sum : sums) {
        for (int i = 0; i < Count; ++i) operations += sum[i] > 0 ? 2.0 * rounds : 0;
      }
    });
  });
  std::cout << operations / std::chrono::duration<double, std::nano>(
                                std::chrono::steady_clock::now() - start)
                                .count()
            << '\n';
}
