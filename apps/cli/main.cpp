#include <stoker/device/internal/fail.h>

#include "commands.h"
#include "flags.h"
#include "interrupt.h"
#include "terminal.h"

#include <algorithm>
#include <array>
#include <format>
#include <print>

namespace stoker::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  void (*run)(std::span<char*>);
};

constexpr std::array<Command, 9> commands{{
    {"train", "DATA", "Train a model and save it in a run folder", train},
    {"eval", "RUN DATA", "Measure a trained model", eval},
    {"predict", "RUN DATA", "Write a trained model's predictions as CSV", predict},
    {"generate", "RUN", "Have a trained gpt continue a prompt", generate},
    {"inspect", "DATA", "Say what the data holds, check it, or draw a batch", inspect},
    {"bench", "DATA", "Time the loader, and name the bottleneck", bench},
    {"convert", "DATA OUT", "Write the data as OUT.npz, or as shards OUT.tar", convert},
    {"serve", "", "Offer a device to other processes and machines", serve},
    {"devices", "", "List the devices, or test every operation on them", devices},
}};

void print_help() {
  std::print("Stoker keeps training loops fed.\n\nUsage:\n");
  for (const auto& [name, operands, summary, run] : commands) {
    std::print("  stoker {:<8} {:<10} {}\n", name, operands, summary);
  }
  std::print(
      "\nDATA is a file, folder, glob or address of images, tables, arrays, records or tokens, or "
      "one of\n"
      "fashion-mnist, mnist and cifar10.\n"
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
    std::print("stoker {}\n", STOKER_VERSION);
  } else {
    throw UsageError(std::format("unknown {} '{}'; the commands are: {}",
                                 name.starts_with('-') ? "flag" : "command", name,
                                 listed(commands, [](const Command& c) { return c.name; })));
  }
}

}  // namespace
}  // namespace stoker::cli

int main(int count, char** arguments) {
  using namespace stoker::cli;
  leave_on_interrupt();
  const auto report = [](const char* what, int status) {
    stoker::print_line(stderr, std::string("stoker: ") + what);
    return status;
  };
  try {
    dispatch(std::span(arguments, count).subspan(1));
    return 0;
  } catch (const Interrupted&) {
    leave_interrupted();
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
