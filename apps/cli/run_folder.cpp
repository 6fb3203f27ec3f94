#include "run_folder.h"

#include <stoker/dataset/safetensors.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/checkpoint.h>
#include <stoker/train/internal/terminal.h>

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* run_file = "run.json";
constexpr const char* weights_file = "model.safetensors";
constexpr const char* holdout_file = "holdout.safetensors";
constexpr const char* checkpoint_folder = "checkpoints";

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void write_whole(const fs::path& path, std::string_view text) {
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

void read_description(Saved& saved, const std::string& text, const fs::path& origin,
                      const fs::path& folder) {
  try {
    const Json json = Json::parse(text);
    Run& run = saved.run.emplace(Run::from_json(json));
    saved.config.values = json.value("config", saved.config.values);
    if (!run.data_fingerprint.empty() && exists(folder / holdout_file))
      run.held_out = load_safetensors(folder / holdout_file)["index"].to_vector<std::int64_t>();
  } catch (const std::exception& error) {
    fail("cannot use {}: {}", origin, error.what());
  }
}

}  // namespace

Saved Saved::load(const fs::path& path) {
  if (!exists(path)) fail("{}: no such run folder or file", path);
  if (is_directory(path) && !exists(path / run_file)) {
    const auto checkpoints = Checkpoint::list(path / checkpoint_folder);
    if (checkpoints.empty())
      fail("{} is not a finished run: it has no {}, and no checkpoint", path, run_file);
    print_line(stderr,
               std::format("The run is not finished, so this is {}", checkpoints[0].string()));
    return load(checkpoints[0]);
  }
  const fs::path file = is_directory(path) ? path / weights_file : path;
  Saved saved{.file = file};
  if (is_directory(path))
    read_description(saved, read_file(path / run_file), path / run_file, path);
  saved.weights = load_safetensors(file);
  if (Checkpoint::is_one(saved.weights)) {
    saved.weights = {};
    auto [weights, description] = Checkpoint::load(file);
    saved.weights = std::move(weights);
    // Those of a user's own program have a description of the user's.
    if (Json::parse(description, nullptr, false).contains("model_options"))
      read_description(saved, description, file, absolute(file).parent_path().parent_path());
  }
  return saved;
}

std::string Saved::description(const Run& run, const Config& config) {
  Json json = run.to_json();
  json["config"] = config.values;
  return json_text(json);
}

RunFolder RunFolder::at(const fs::path& path, bool may_have_files) {
  RunFolder folder(path);
  if (!folder.lock_.held()) fail("{} is in use by another run; choose another --out", path);
  if (!may_have_files && folder.has_files()) {
    fail(
        "{} is not empty; choose another --out, or pass --resume to go on with its run, or "
        "--overwrite to replace it",
        path);
  }
  return folder;
}

RunFolder RunFolder::numbered(const std::string& stem) {
  for (int number = 1;; ++number) {
    const auto path = fs::path("runs") / std::format("{}-{}", stem, number);
    if (exists(path) && !(is_directory(path) && is_empty(path))) continue;
    RunFolder folder(path);
    if (folder.lock_.held() && is_empty(path)) return folder;
  }
}

fs::path RunFolder::checkpoints() const { return path_ / checkpoint_folder; }

fs::path RunFolder::config_file() const { return path_ / "config.toml"; }

bool RunFolder::has_files() const {
  return std::ranges::any_of(fs::recursive_directory_iterator(path_), [](const auto& entry) {
    return entry.path().filename() != checkpoint_folder && entry.path().extension() != ".partial";
  });
}

bool RunFolder::is_finished() const { return exists(path_ / run_file); }

void RunFolder::remove_earlier_run() const {
  for (const char* name : {run_file, weights_file, holdout_file, "report.html"})
    remove(path_ / name);
}

void RunFolder::save_settings(const Run& run, Config config) const {
  // So that the folder can be moved, and the user's file changed.
  if (run.model == "layers") config.values["model"] = "layers.toml";
  write_whole(config_file(), config.text());
  if (run.model == "layers") write_whole(path_ / "layers.toml", run.layers);
  if (!run.held_out.empty())
    save_safetensors(path_ / holdout_file, {{"index", Tensor::from(run.held_out)}});
}

void RunFolder::save(const Run& run, const Module& model, const Json& history) const {
  Json json = run.to_json();
  json.update(history);
  save_safetensors(path_ / weights_file, model.state());
  write_whole(path_ / run_file, json_text(json));
}

}  // namespace stoker::cli
