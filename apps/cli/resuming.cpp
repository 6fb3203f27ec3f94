#include "resuming.h"

#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/checkpoint.h>

#include <nlohmann/json.hpp>

#include <format>
#include <set>

namespace stoker::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// The loader's state tells whether the data is the same, wherever it lies now.
const std::set<std::string> free_to_change{"cache",
                                           "checkpoint-epochs",
                                           "checkpoint-minutes",
                                           "data",
                                           "device",
                                           "disk-cache",
                                           "disk-cache-dir",
                                           "epochs",
                                           "keep",
                                           "max-bad-share",
                                           "on-error",
                                           "resident",
                                           "shuffle",
                                           "slow-disk",
                                           "steps",
                                           "threads",
                                           "timeout",
                                           "val",
                                           "workers"};

bool is_config_of_a_run(const fs::path& file) {
  return is_regular_file(file) && read_file(file).starts_with(Config::first_line);
}

/// The one under runs/ that was written to last, of those on DATA if that is given.
std::optional<fs::path> newest_run(const Flags& flags) {
  std::map<fs::file_time_type, fs::path, std::greater<>> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator("runs", absent)) {
    if (is_config_of_a_run(entry.path() / "config.toml"))
      runs[last_write_time(entry.path() / "metrics.csv", absent)] = entry.path();
  }
  const std::string data = Config::of(flags).values["data"];
  for (const auto& [time, path] : runs) {
    if (data.empty() || Config::read(path / "config.toml", flags).values["data"] == data)
      return path;
  }
  return std::nullopt;
}

bool mean_the_same(const std::string& a, const std::string& b) {
  const auto number = [](const std::string& text) {
    char* end = nullptr;
    const long double value = std::strtold(text.c_str(), &end);
    return *end == '\0' && !text.empty() ? value : NAN;
  };
  return a == b || number(a) == number(b);
}

void refuse_changes(const Flags& flags, const Config& config, const Run& run,
                    const fs::path& folder) {
  for (const auto& [name, value] : Config::of(flags).values) {
    if (name == "model" && lower_case(value).ends_with(".toml") && read_file(value) == run.layers)
      continue;
    const std::string before =
        config.values.contains(name) ? config.values.at(name) : flags.fallback(name).value_or("");
    if (name == "model" ? value == run.model
                        : free_to_change.contains(name) || mean_the_same(value, before))
      continue;
    throw UsageError(std::format(
        "--{} is not as in the run in {}, which has {}; leave it out, or start a new run from "
        "these --weights",
        name, folder.string(), before.empty() || flags.is_switch(name) ? "none" : before));
  }
}

Resumption from_folder(Flags& flags, const Report& report) {
  const auto path =
      flags.given("out") ? std::optional<fs::path>(flags.text("out")) : newest_run(flags);
  if (!path || (flags.operand(0).empty() && !exists(*path))) {
    report.line("There is no run to resume, so this one starts afresh");
    return {};
  }
  RunFolder folder = RunFolder::at(*path, true);
  const auto checkpoints = Checkpoint::list(folder.checkpoints());
  if (checkpoints.empty()) {
    if (folder.is_finished() || (folder.has_files() && !is_config_of_a_run(folder.config_file())))
      fail(
          "{} has files, but no checkpoint to resume from; choose another --out, or pass "
          "--overwrite",
          *path);
    if (folder.has_files()) Config::read(folder.config_file(), flags).fill_in(flags);
    report.line(std::format("{} has no checkpoint yet, so the run starts afresh", path->string()));
    return {std::move(folder)};
  }
  const Saved saved = Saved::load(checkpoints[0]);
  if (!saved.run) fail("{} was not written by 'stoker train'", checkpoints[0]);
  refuse_changes(flags, saved.config, *saved.run, *path);
  saved.config.fill_in(flags);
  return {std::move(folder), saved.run};
}

}  // namespace

Resumption prepare_resumption(Flags& flags, const Report& report, const Ranks& ranks) {
  flags.refuse_both("resume", "overwrite");
  Resumption found = ranks.is_first() ? from_folder(flags, report) : Resumption();
  if (ranks.size() == 1) return found;
  Json told{{"flags", flags.values()}, {"data", flags.operand(0)}};
  if (found.run) told.update({{"run", found.run->to_json()}, {"held_out", found.run->held_out}});
  std::string bytes;
  Json::to_cbor(told, bytes);  // Unlike JSON's text, it takes paths that are no UTF-8.
  told = Json::from_cbor(ranks.broadcast(bytes));
  if (ranks.is_first()) return found;
  Config{told["flags"]}.fill_in(flags);
  flags.adopt("data", told["data"]);
  if (told.contains("run"))
    told["held_out"].get_to(found.run.emplace(Run::from_json(told["run"])).held_out);
  return found;
}

}  // namespace stoker::cli
