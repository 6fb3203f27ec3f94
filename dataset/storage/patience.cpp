#include <stoker/dataset/storage/patience.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>

#include <thread>
#include <utility>

namespace stoker {
namespace {

thread_local const std::stop_token* current_stop = nullptr;

}  // namespace

Patience::Patience(const std::stop_token& stop) : outer_(std::exchange(current_stop, &stop)) {}

Patience::~Patience() { current_stop = outer_; }

std::stop_token Patience::token() {
  return current_stop != nullptr ? *current_stop : std::stop_token();
}

void Patience::check() {
  detail::check_interrupt();
  if (current_stop != nullptr && current_stop->stop_requested()) fail("the read was called off");
}

void wait_patiently(std::chrono::microseconds duration) {
  const std::chrono::microseconds step = detail::interrupt_interval;
  for (auto left = duration; left.count() > 0; left -= step) {
    Patience::check();
    std::this_thread::sleep_for(std::min(left, step));
  }
}

}  // namespace stoker
