#include "model_choice.h"

#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/pretrained.h>

#include <format>

namespace stoker::cli {

void add_model_flags(Flags& flags) {
  flags.group("Model");
  flags.add("model", "NAME",
            listed(model_names()) + ", or FILE.toml with layers (default: as suits the data)");
  flags.add("weights", "FROM",
            "Start from safetensors, from hf:timm/resnet18.a1_in1k, or from a run or a checkpoint "
            "with its model and transforms");
  flags.add_switch("freeze", "Train the last layer alone");
  flags.add("dropout", "SHARE", "Before the last layer; in gpt, throughout", "0");
  flags.add("layers", "N", "Of gpt (default: 4)");
  flags.add("heads", "N", "Of gpt (default: 4)");
  flags.add("width", "N", "Of gpt (default: 128)");
}

std::optional<Saved> read_weights(const Flags& flags) {
  if (flags.given("freeze") && !flags.given("weights"))
    throw UsageError("--freeze goes with --weights");
  if (!flags.given("weights")) return std::nullopt;
  return Saved::load(
      find_weights(flags.text("weights"), [](const auto& notice) { print_line(stderr, notice); }));
}

void name_model(const Flags& flags, const std::optional<Saved>& start, Run& run) {
  if (start && start->run) {
    run.model = start->run->model;
    run.layers = start->run->layers;
    run.model_options = start->run->model_options;
  } else if (start) {
    run.model = model_of_weights(start->weights);
  }
  const bool is_resumed = start && start->file.empty();
  if (!flags.given("model") || is_resumed) return;
  const bool is_file = lower_case(flags.text("model")).ends_with(".toml");
  run.model = is_file ? "layers" : flags.choice("model", model_names());
  run.layers = is_file ? read_file(flags.text("model")) : "";
  decoded_text(run.layers, "UTF-8", flags.text("model"));
}

void size_model(Flags& flags, Run& run) {
  if (run.model.empty()) run.model = run.vocabulary ? "gpt" : default_model(run.input.shape);
  if (run.model != "layers") flags.adopt("model", run.model);
  if (run.vocabulary.has_value() != (run.model == "gpt"))
    throw UsageError(run.vocabulary ? "text and tokens take --model gpt"
                                    : "gpt is for text and token files");
  if (run.model == "layers" && flags.given("dropout"))
    throw UsageError("a list of layers has its own dropout layers, and takes no --dropout");
  ModelOptions& options = run.model_options;
  options.dropout = flags.share("dropout");
  for (const auto& [name, size] : {std::pair{"layers", &options.layers},
                                   {"heads", &options.heads},
                                   {"width", &options.width}}) {
    if (run.model == "gpt") flags.adopt(name, std::to_string(*size));
    if (!flags.given(name)) continue;
    if (run.model != "gpt") throw UsageError(std::format("--{} is for gpt", name));
    *size = flags.integer(name, 1, size == &options.width ? 65'536 : 1024);
  }
}

void start_from(const Saved& start, const Run& run, Sequential& model, const Report& report) {
  bool has_head = false;
  try {
    has_head =
        load_pretrained(model, start.weights, start.run && start.run->classes != run.classes);
  } catch (const Error& error) {
    fail("{}: {}", start.file, error.what());
  }
  report.line(std::format("Weights    {}{}", start.file.string(),
                          has_head ? "" : ", with a new last layer"));
}

}  // namespace stoker::cli
