#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <stdexcept>
#include <string>

/// The user's dataset that Stoker's and LibTorch's loaders are both timed on.
/// Each program takes MICROSECONDS (a sample), WORKERS and SECONDS, and prints samples a second.
struct CustomWorkload {
  static constexpr std::int64_t batch_size = 32;

  std::int64_t cost_microseconds;
  int workers;
  double seconds;

  CustomWorkload(int count, char** arguments) {
    if (count != 4) throw std::invalid_argument("arguments: MICROSECONDS WORKERS SECONDS");
    cost_microseconds = std::stoll(arguments[1]);
    workers = std::stoi(arguments[2]);
    seconds = std::stod(arguments[3]);
  }

  std::int64_t size() const { return cost_microseconds > 0 ? 2048 : 1 << 20; }

  /// Uses the CPU for the sample's cost, by this thread's own clock.
  std::int64_t get(std::int64_t index) const {
    if (cost_microseconds == 0) return index;
    for (const auto end = thread_microseconds() + cost_microseconds; thread_microseconds() < end;) {
    }
    return index;
  }

  /// Times whole epochs of batches of indices, after one to warm up.
  template <class Loader>
  void report(Loader& loader) const {
    run_epoch(loader);
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> elapsed{};
    std::int64_t samples = 0;
    for (; elapsed.count() < seconds; elapsed = std::chrono::steady_clock::now() - start) {
      run_epoch(loader);
      samples += size();
    }
    std::cout << static_cast<double>(samples) / elapsed.count() << '\n';
  }

 private:
  template <class Loader>
  void run_epoch(Loader& loader) const {
    std::int64_t total = 0;
    for (const auto& batch : loader) {
      for (const auto index : batch) total += index;
    }
    if (total != size() * (size() - 1) / 2) throw std::runtime_error("an epoch lost samples");
  }

  static std::int64_t thread_microseconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
  }
};
