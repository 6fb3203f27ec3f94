#include "run_folder.h"

#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/safetensors.h>
#include <stoker/dataset/split.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/models.h>

#include "table_run.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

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
          .data_fingerprint = json.value("held_out_from", ""),
          .table = json.contains("table") ? std::optional(encoding_from_json(json["table"]))
                                          : std::nullopt,
          .label_column = json.at("target"),
          .missing = json.at("missing"),
          .spelling = {json.at("decimal_commas"), json.at("date_order")}};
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
  return stoker::make_model(model, input.shape, table && classes.empty() ? 1 : std::ssize(classes),
                            seed);
}

Task Run::task() const {
  return {input.name, "label", classes.empty() ? mean_squared_error : cross_entropy};
}

std::optional<double> Run::rmse(const Evaluation& evaluation) const {
  return table && classes.empty() ? std::optional(std::sqrt(evaluation.loss) * table->target.scale)
                                  : std::nullopt;
}

OpenOptions Run::opening(OpenOptions options) const {
  options.images = images;
  if (!table) options.classes = classes;
  options.table.label = label_column;
  options.table.usual = spelling;
  options.table.missing.insert(options.table.missing.end(), missing.begin(), missing.end());
  return options;
}

Field input_of(const Dataset& dataset, const Transforms& transforms) {
  if (dataset.has_field("input")) return dataset.field("input");
  const auto get = [&](std::int64_t i) { return get_transformed(dataset, i, transforms); };
  return {"image", dataset.field("image").dtype,
          from_first_good_sample(0, dataset.size(), get)["image"].shape()};
}

void require_labels(const Dataset& dataset, const std::string& name) {
  if (dataset.size() == 0) fail("{} has no samples", name);
  if (dataset.has_field("label")) return;

  fail("{} has no labels; {}", name,
       dataset.field("image").varies() ? "put the images of each class into a folder of its name, "
                                         "or name a table's column with --target"
                                       : "is its labels file missing?");
}

void Run::check_input(const Dataset& dataset, const Transforms& transforms,
                      const std::string& name) const {
  if (const Field found = input_of(dataset, transforms); found != input) {
    fail("{} has {}, but the model takes {}", name, found, input);
  }
}

void Run::check_fits(const Dataset& dataset, const Transforms& transforms,
                     const std::string& name) const {
  require_labels(dataset, name);
  check_input(dataset, transforms, name);
  if (table) return;  // Its encoding has seen to the labels.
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
            {"val_transform", to_string(run.validation_transform)},
            {"target", run.label_column},
            {"missing", run.missing},
            {"decimal_commas", run.spelling.has_decimal_commas},
            {"date_order", run.spelling.date_order}};
  if (run.table) json["table"] = encoding_to_json(*run.table);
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
