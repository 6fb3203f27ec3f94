#include "interrupt.h"

#include <stoker/train/internal/terminal.h>

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

namespace stoker::cli {
namespace {

std::atomic<bool> is_pending = false;

void note(int /*signal*/) {
  if (is_pending.exchange(true)) leave_interrupted();
}

}  // namespace

void leave_on_interrupt() {
  std::signal(SIGINT, [](int /*signal*/) { leave_interrupted(); });
}

/// Every file is written whole or not at all, so there is nothing to finish.
void leave_interrupted() {
  clear_progress();
  constexpr std::string_view message = "\nstoker: interrupted\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(130);
}

DeferredInterrupt::DeferredInterrupt() {
  std::signal(SIGINT, note);
  std::signal(SIGTERM, note);
}

DeferredInterrupt::~DeferredInterrupt() {
  leave_on_interrupt();
  std::signal(SIGTERM, SIG_DFL);
}

bool DeferredInterrupt::has_come() { return is_pending; }

void DeferredInterrupt::check() {
  if (is_pending) throw Interrupted();
}

}  // namespace stoker::cli
