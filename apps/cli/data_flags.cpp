#include "data_flags.h"

#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include "terminal.h"

#include <algorithm>

namespace stoker::cli {

void add_data_flags(Flags& flags, bool shuffles) {
  flags.group("Data");
  flags.add("split", "NAME", "The part of DATA to read: train, val or test");
  flags.add("format", "NAME",
            "Read DATA as this, whatever it looks like: " + listed(format_names()));
  flags.add("batch-size", "N", "Samples in a batch", "128");
  flags.add("seed", "N", "Decides everything that is random", "0");
  flags.add_switch("shuffle", shuffles ? "A new order each epoch (the default)" : "A random order");
  flags.add_switch("no-shuffle", shuffles ? "Keep the order" : "Keep the order (the default)");
  flags.add("transform", "LIST", "As in normalize=0.286:0.353; 'none' for none");
  flags.group("Machine");
  flags.add("device", "NAME", "cpu, cuda or cuda:N", "cpu");
  flags.add("precision", "NAME", "float32, or tf32 for quicker products on a GPU", "float32");
  flags.add("threads", "N", "Threads for arithmetic (default: every core)");
  flags.add("workers", "N", "Threads that make batches (default: as --threads, up to 16)");
}

Transforms read_transforms(const Flags& flags, const std::string& name) {
  const auto text = flags.text(name);
  return for_flag(name, [&] { return parse_transforms(text == "none" ? "" : text); });
}

DataSettings read_data_flags(const Flags& flags, bool shuffles) {
  flags.refuse_both("shuffle", "no-shuffle");
  DataSettings settings{
      {.split = flags.text("split"),
       .format = flags.choice("format", format_names()),
       .notify = [](const std::string& notice) { print_line(stderr, notice); }},
      {.batch_size = flags.integer("batch-size", 1),
       .shuffle = flags.given("shuffle") || (shuffles && !flags.given("no-shuffle")),
       .seed = static_cast<std::uint64_t>(flags.integer("seed", 0)),
       .transform = read_transforms(flags, "transform")}};
  if (flags.given("workers")) settings.loader.workers = flags.integer("workers", 0, max_threads);
  if (flags.given("threads")) {
    set_thread_budget(static_cast<int>(flags.integer("threads", 1, max_threads)));
  }
  const bool tf32 = flags.choice("precision", {"float32", "tf32"}) == "tf32";
  const auto device = flags.text("device");
  // A GPU that is not there is a failed run; a name that no device has is wrong usage.
  const auto open_device = [&] { return Device(device); };
  settings.loader.device =
      device.starts_with("cuda") ? open_device() : for_flag("device", open_device);
  settings.loader.device.backend().allow_tf32(tf32);
  return settings;
}

std::string validation_split(const std::string& data, const OpenOptions& options) {
  const auto splits = list_splits(data, options);
  for (const char* name : {"val", "test"}) {
    if (std::ranges::count(splits, name) > 0) return name;
  }
  return "";
}

}  // namespace stoker::cli
