#include <stoker/device/internal/fail.h>

#include "commands.h"
#include "flags.h"
#include "terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace stoker::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  void (*run)(std::span<char*>);
};

constexpr std::array<Command, 3> commands{{
    {"train", "DATA", "Train a classifier and save it in a run folder", train},
    {"eval", "RUN DATA", "Measure a trained model's loss and accuracy", eval},
    {"bench", "DATA", "Time the loader", bench},
}};

void print_help() {
  fmt::print("Stoker keeps training loops fed.\n\nUsage:\n");
  for (const auto& [name, operands, summary, run] : commands) {
    fmt::print("  stoker {:<5} {:<10} {}\n", name, operands, summary);
  }
  fmt::print(
      "\nDATA is a file, a folder, or one of fashion-mnist, mnist and cifar10.\n"
      "'stoker COMMAND --help' lists a command's flags. To begin: stoker train fashion-mnist\n");
}

void dispatch(std::span<char*> arguments) {
  if (arguments.empty()) throw UsageError("a command is missing; see 'stoker --help'");
  const std::string_view name = arguments.front();
  const auto* command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end()) {
    command->run(arguments);
  } else if (name == "--help" || name == "-h" || name == "help") {
    print_help();
  } else if (name == "--version") {
    fmt::print("stoker {}\n", STOKER_VERSION);
  } else {
    throw UsageError(fmt::format("unknown {} '{}'; the commands are: {}",
                                 name.starts_with('-') ? "flag" : "command", name,
                                 listed(commands, [](const Command& c) { return c.name; })));
  }
}

/// Every file is written whole or not at all, so there is nothing to finish.
void leave_at_once(int /*signal*/) {
  constexpr std::string_view message = "\nstoker: interrupted\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(130);
}

}  // namespace
}  // namespace stoker::cli

int main(int count, char** arguments) {
  using namespace stoker::cli;
  std::signal(SIGINT, leave_at_once);
  const auto report = [](const char* what, int status) {
    print_line(stderr, std::string("stoker: ") + what);
    return status;
  };
  try {
    dispatch(std::span(arguments, count).subspan(1));
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
