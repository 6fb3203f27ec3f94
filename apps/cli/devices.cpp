#include <stoker/device/gpus.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include "commands.h"
#include "conformance/check.h"
#include "data_flags.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Listed {
  std::string name;
  std::string model;
  std::optional<Device> device = {};
  std::string problem = {};  // Why there is no `device`.
};

Listed try_to_open(const std::string& name, const std::string& model) {
  try {
    return {name, model, Device(name)};
  } catch (const Error& error) {
    return {name, model, {}, error.what()};
  }
}

std::vector<Listed> list_devices(const Flags& flags) {
  const auto gpus = gpu_models();
  std::vector<std::pair<std::string, std::string>> known{
      {"cpu", std::format("{} threads", thread_budget())}};
  for (std::size_t i = 0; i < gpus.size(); ++i)
    known.emplace_back(std::format("cuda:{}", i), gpus[i]);
  if (flags.given("device")) {
    const Device device = read_device(flags);
    const auto found =
        std::ranges::find_if(known, [&](const auto& k) { return k.first == to_string(device); });
    return {{to_string(device), found != known.end() ? found->second : "", device}};
  }
  if (gpus.empty()) known.emplace_back("cuda", "");
  std::vector<Listed> devices;
  devices.reserve(known.size());
  for (const auto& [name, model] : known) devices.push_back(try_to_open(name, model));
  return devices;
}

Json describe(const Listed& listed, const Report& report) {
  Json entry{{"name", listed.name}, {"model", listed.model}, {"usable", listed.device.has_value()}};
  std::string details = listed.problem;
  if (!listed.device) {
    entry["problem"] = listed.problem;
  } else if (const auto memory = listed.device->is_cpu()
                                     ? MemorySizes{available_memory(), memory_budget()}
                                     : listed.device->backend().memory()) {
    entry.update({{"free_bytes", memory->free}, {"total_bytes", memory->total}});
    details = std::format("{} of {} free", bytes_text(static_cast<double>(memory->free)),
                          bytes_text(static_cast<double>(memory->total)));
  }
  report.line(std::format("{:<7} {}{}{}", listed.name, listed.model,
                          listed.model.empty() || details.empty() ? "" : "; ", details));
  return entry;
}

/// Gives whether all cases passed.
bool run_table(Device device, const Report& report, Json& entry) {
  const auto table = conformance::all_cases();
  const Stopwatch watch;
  ProgressBar bar;
  std::vector<std::string> failures;
  std::size_t passed = 0;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const auto found = conformance::check(table[i], {device});
    passed += found.empty() ? 1 : 0;
    failures.insert(failures.end(), found.begin(), found.end());
    bar.show_now_and_then("Checking",
                          static_cast<double>(i + 1) / static_cast<double>(table.size()),
                          watch.seconds());
  }
  clear_progress();
  for (const auto& failure : failures) report.line("        " + failure);
  report.line(std::format("        {} of {} cases passed", passed, table.size()));
  entry["check"] = {{"cases", table.size()}, {"passed", passed}, {"failures", failures}};
  return failures.empty();
}

}  // namespace

void devices(std::span<char*> arguments) {
  Flags flags("devices", "Lists the devices, and says why any cannot be used.", {});
  flags.group("Devices");
  flags.add_switch("check", "Test every operation on each against its definition in float64");
  flags.add("device", "NAME", "Only this one: cpu, cuda, cuda:N, remote or ws://HOST:PORT");
  if (!flags.parse(arguments)) return;

  const Report report(flags.given("json"));
  Json entries = Json::array();
  std::vector<std::string> failed;
  for (const Listed& listed : list_devices(flags)) {
    Json& entry = entries.emplace_back(describe(listed, report));
    if (flags.given("check") && listed.device && !run_table(*listed.device, report, entry)) {
      failed.push_back(listed.name);
    }
  }
  report.finish({{"devices", entries}});
  if (!failed.empty()) fail("the check failed on {}", listed(failed));
}

}  // namespace stoker::cli
