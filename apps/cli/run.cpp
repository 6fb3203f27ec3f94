#include "run.h"

#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/split.h>
#include <stoker/device/internal/fail.h>

#include "table_run.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace stoker::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

DType dtype_named(const std::string& name) {
  for (int i = 0; i < dtype_count; ++i) {
    if (to_string(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  fail("'{}' is no type", name);
}

/// Numbers alone, as IDX files give, say nothing about what the classes are.
bool are_named(const std::vector<std::string>& classes) {
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i] != std::to_string(i)) return true;
  }
  return false;
}

}  // namespace

Run Run::from_json(const Json& json) {
  if (json.at("version") != format_version) {
    fail("its version is {}, and this Stoker reads version {}; upgrade Stoker",
         json.at("version").dump(), format_version);
  }
  const Json& input = json.at("input");
  const Json& images = json.at("images");
  const Json& options = json.at("model_options");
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
          .spelling = {json.at("decimal_commas"), json.at("date_order")},
          .vocabulary =
              json.contains("vocabulary")
                  ? std::optional(Vocabulary{
                        json["vocabulary"].at("size"), json["vocabulary"].at("text"),
                        json["vocabulary"].at("stored_type"), json["vocabulary"].at("stride")})
                  : std::nullopt,
          .model_options = {options.at("dropout"), options.at("layers"), options.at("heads"),
                            options.at("width")},
          .layers = json.value("layers", ""),
          .loss = json.at("loss")};
}

Json Run::to_json() const {
  Json json{{"version", format_version},
            {"model", model},
            {"model_options",
             {{"dropout", model_options.dropout},
              {"layers", model_options.layers},
              {"heads", model_options.heads},
              {"width", model_options.width}}},
            {"input",
             {{"name", input.name},
              {"dtype", to_string(input.dtype)},
              {"shape", std::vector(input.shape.begin(), input.shape.end())}}},
            {"images",
             {{"channels", images.channels}, {"depth", images.depth}, {"planes", images.planes}}},
            {"classes", classes},
            {"loss", loss},
            {"transform", to_string(training_transform)},
            {"val_transform", to_string(validation_transform)},
            {"target", label_column},
            {"missing", missing},
            {"decimal_commas", spelling.has_decimal_commas},
            {"date_order", spelling.date_order}};
  if (!layers.empty()) json["layers"] = layers;
  if (vocabulary)
    json["vocabulary"] = {{"size", vocabulary->size},
                          {"text", vocabulary->is_text},
                          {"stored_type", vocabulary->stored_type},
                          {"stride", vocabulary->stride}};
  if (table) json["table"] = encoding_to_json(*table);
  if (!held_out.empty()) json["held_out_from"] = data_fingerprint;
  return json;
}

Sequential Run::make_model(std::uint64_t seed) const {
  const auto outputs =
      vocabulary ? vocabulary->size : std::max<std::int64_t>(std::ssize(classes), 1);
  return model == "layers" ? model_from_toml(layers, input.shape, outputs, seed)
                           : stoker::make_model(model, input.shape, outputs, seed, model_options);
}

Task Run::task() const {
  Task task{input.name, vocabulary ? "target" : "label"};
  if (loss == "bce") task.loss = binary_cross_entropy;
  if (loss == "mse") task.loss = mean_squared_error;
  if (loss == "huber") task.loss = HuberLoss();
  if (table) std::tie(task.scale, task.offset) = std::pair(table->target.scale, table->target.mean);
  return task;
}

OpenOptions Run::opening(OpenOptions options) const {
  if (vocabulary) {
    options.tokens.context = input.shape[0];
    options.tokens.vocabulary = vocabulary->size;
    if (options.tokens.stride == 0) options.tokens.stride = vocabulary->stride;
    if (options.tokens.type.empty()) options.tokens.type = vocabulary->stored_type;
    return options;
  }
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
  if (vocabulary) return;  // Each token is checked as it is read.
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

}  // namespace stoker::cli
