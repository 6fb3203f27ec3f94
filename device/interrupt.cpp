#include <stoker/device/interrupt.h>

#include <atomic>

namespace stoker {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

bool detail::has_interrupt_check() { return interrupt_check != nullptr; }

void detail::check_interrupt() {
  const auto check = interrupt_check.load();
  if (check == nullptr) return;
  thread_local std::chrono::steady_clock::time_point due;
  const auto now = std::chrono::steady_clock::now();
  if (now < due) return;
  due = now + interrupt_interval;
  check();
}

}  // namespace stoker
