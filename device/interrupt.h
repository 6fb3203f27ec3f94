#pragma once

#include <stoker/device/error.h>

#include <chrono>

namespace stoker {

/// The user asked to stop. It is no sample's fault, so it is never skipped or given a sample's
/// name.
class Interruption : public Error {
 public:
  using Error::Error;
};

/// Has Stoker call `check` about twenty times a second from each thread that waits for a batch,
/// downloads, scans or filters. It may throw an `Interruption`, which ends that work.
void set_interrupt_check(void (*check)());

namespace detail {

inline constexpr std::chrono::milliseconds interrupt_interval(50);

bool has_interrupt_check();
/// Cheap enough for each file or sample.
void check_interrupt();

}  // namespace detail
}  // namespace stoker
