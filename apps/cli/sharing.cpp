#include "sharing.h"

#include <stoker/dataset/internal/text.h>
#include <stoker/device/gpus.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include "data_flags.h"

namespace stoker::cli {

Ranks Sharing::join(const Flags& flags) {
  return flags.given("rank") ? Ranks() : Ranks::launched();
}

Sharing::Sharing(const Flags& flags, Ranks joined) : ranks(std::move(joined)) {
  auto names = split_trimmed(flags.text("device"), ',');
  const std::size_t place = ranks.local_rank();
  if (ranks.size() > 1 && names.size() > 1) {
    if (place >= names.size())
      throw UsageError(
          std::format("--device lists {} devices, and this machine has more ranks", names.size()));
    names = {names[place]};
  } else if (ranks.size() > 1 && flags.text("device") == "cuda") {
    // Slurm may show each rank only its own.
    names = {std::format("cuda:{}", place % std::max<std::size_t>(gpu_models().size(), 1))};
  }
  if (names.empty()) names.emplace_back();
  for (const auto& name : names) devices.push_back(open_device(name));
}

void Sharing::divide(LoaderOptions& options) const {
  if (ranks.size() == 1) return;
  options.rank = ranks.rank();
  options.world_size = ranks.size();
  options.batch_is_global = true;
}

std::int64_t Sharing::fitting_batch(std::int64_t size) const {
  return std::max<std::int64_t>(round_up(size, std::ssize(devices)), ranks.size());
}

std::string Sharing::describe() const {
  return std::format(
      "{}{}{}", ranks.size() > 1 ? std::format("{} ranks, the first on ", ranks.size()) : "",
      listed(devices, [](Device device) { return to_string(device); }),
      std::ranges::contains(devices, Device()) ? std::format(" (threads: {})", thread_budget())
                                               : "");
}

}  // namespace stoker::cli
