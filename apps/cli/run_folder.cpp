#include "run_folder.h"

#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/safetensors.h>
#include <stoker/dataset/split.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/models.h>

#include <nlohmann/json.hpp>

#include <algorithm>

namespace stoker::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr const char* run_file = "run.json";
constexpr const char* weights_file = "model.safetensors";
constexpr const char* holdout_file = "holdout.safetensors";

DType dtype_named(const std::string& name) {
  for (int i = 0; i < dtype_count; ++i) {
    if (to_string(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  fail("'{}' is no type", name);
}

Run parse_run(const Json& json) {
  if (json.at("version") != format_version) {
    fail("its version is {}, and this Stoker reads version {}; upgrade Stoker",
         json.at("version").dump(), format_version);
  }
  const Json& input = json.at("input");
  const Json& images = json.at("images");
  return {.model = json.at("model"),
          .input = {input.at("name"), dtype_named(input.at("dtype")),
                    Shape(input.at("shape").get<std::vector<std::int64_t>>())},
          .images = {images.at("channels"), images.at("depth"), images.at("planes")},
          .classes = json.at("classes"),
          .training_transform = parse_transforms(json.at("transform").get<std::string>()),
          .validation_transform = parse_transforms(json.at("val_transform").get<std::string>()),
          .data_fingerprint = json.value("held_out_from", "")};
}

/// Numbers alone, as IDX files give, say nothing about what the classes are.
bool are_named(const std::vector<std::string>& classes) {
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i] != std::to_string(i)) return true;
  }
  return false;
}

}  // namespace

Sequential Run::make_model(std::uint64_t seed) const {
  return stoker::make_model(model, input.shape, std::ssize(classes), seed);
}

OpenOptions Run::opening(OpenOptions options) const {
  options.images = images;
  options.classes = classes;
  return options;
}

Field input_of(const Dataset& dataset, const Transforms& transforms) {
  const auto get = [&](std::int64_t i) { return get_transformed(dataset, i, transforms); };
  return {"image", dataset.field("image").dtype,
          from_first_good_sample(0, dataset.size(), get)["image"].shape()};
}

void require_labels(const Dataset& dataset, const std::string& name) {
  if (dataset.size() == 0) fail("{} has no samples", name);
  if (dataset.has_field("label")) return;
  if (!dataset.has_field("image")) {
    fail("{} holds tokens, and the built-in models classify images", name);
  }
  fail("{} has no labels; {}", name,
       dataset.field("image").varies() ? "put the images of each class into a folder of its name"
                                       : "is its labels file missing?");
}

void Run::check_fits(const Dataset& dataset, const Transforms& transforms,
                     const std::string& name) const {
  require_labels(dataset, name);
  if (const Field found = input_of(dataset, transforms); found != input) {
    fail("{} has {}, but the model takes {}", name, found, input);
  }
  const auto highest = std::ranges::max(read_labels(dataset));
  if (highest >= std::ssize(classes)) {
    fail("{} has the label {}, but the model's last class is {}", name, highest,
         classes.size() - 1);
  }
  const auto [ours, theirs] = std::ranges::mismatch(classes, dataset.classes());
  if (are_named(classes) && are_named(dataset.classes()) && ours != classes.end() &&
      theirs != dataset.classes().end()) {
    fail("class {} is '{}' in {}, but '{}' to the model", ours - classes.begin(), *theirs, name,
         *ours);
  }
}

RunFolder RunFolder::at(const fs::path& path, bool overwrite) {
  RunFolder folder(path);
  if (!folder.lock_.held()) fail("{} is in use by another run; choose another --out", path);
  if (!overwrite && !is_empty(path)) {
    fail("{} is not empty; choose another --out, or pass --overwrite to replace its run", path);
  }
  return folder;
}

RunFolder RunFolder::numbered(const std::string& stem) {
  for (int number = 1;; ++number) {
    const auto path = fs::path("runs") / fmt::format("{}-{}", stem, number);
    if (exists(path) && !(is_directory(path) && is_empty(path))) continue;
    RunFolder folder(path);
    if (folder.lock_.held() && is_empty(path)) return folder;
  }
}

void RunFolder::save(const Run& run, const Module& model, const Json& history) const {
  Json json{{"version", format_version},
            {"model", run.model},
            {"input",
             {{"name", run.input.name},
              {"dtype", to_string(run.input.dtype)},
              {"shape", std::vector(run.input.shape.begin(), run.input.shape.end())}}},
            {"images",
             {{"channels", run.images.channels},
              {"depth", run.images.depth},
              {"planes", run.images.planes}}},
            {"classes", run.classes},
            {"transform", to_string(run.training_transform)},
            {"val_transform", to_string(run.validation_transform)}};
  if (!run.held_out.empty()) json["held_out_from"] = run.data_fingerprint;
  json.update(history);
  AtomicFile description(path_ / run_file);
  description.write(json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');

  save_safetensors(path_ / weights_file, model.state());
  if (run.held_out.empty()) {
    remove(path_ / holdout_file);
  } else {
    save_safetensors(path_ / holdout_file, {{"index", Tensor::from(run.held_out)}});
  }
  description.commit();
}

Run load_run(const fs::path& folder) {
  const auto path = folder / run_file;
  if (!exists(folder)) fail("{}: no such run folder", folder);
  if (!exists(path)) fail("{} is not a finished run: it has no {}", folder, run_file);
  const auto text = read_file(path);
  Run run;
  try {
    run = parse_run(Json::parse(text));
  } catch (const std::exception& error) {
    fail("cannot use {}: {}", path, error.what());
  }
  if (!run.data_fingerprint.empty()) {
    run.held_out = load_safetensors(folder / holdout_file)["index"].to_vector<std::int64_t>();
  }
  return run;
}

void load_weights(Module& model, const fs::path& path) {
  const auto file = is_directory(path) ? path / weights_file : path;
  const Record weights = load_safetensors(file);
  try {
    model.load_state(weights);
  } catch (const Error& error) {
    fail("{}: {}", file, error.what());
  }
}

}  // namespace stoker::cli
