#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/precision.h>
#include <stoker/tensor/reductions.h>
#include <stoker/train/internal/pass_tools.h>

#include "commands.h"
#include "interrupt.h"
#include "model_data.h"
#include "terminal.h"
#include "trained_model.h"

#include <nlohmann/json.hpp>

#include <format>
#include <print>

namespace stoker::cli {
namespace {

/// A spreadsheet would run text that starts like a formula, so that gets an apostrophe first.
std::string csv_cell(const std::string& text) {
  const auto start = text.find_first_not_of(' ');
  const bool is_number =
      text.find_first_not_of("-+.e0123456789") == std::string::npos && read_number(text);
  const bool is_formula = start != std::string::npos &&
                          std::string_view("=+-@\t\r").contains(text[start]) && !is_number;
  std::string cell = is_formula ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  // Some spreadsheets part cells at semicolons and tabs.
  return text.find_first_of(",;\t\"\r\n") != std::string::npos || start != 0 ? '"' + cell + '"'
                                                                             : cell;
}

/// A batch's rows, each with its place, its prediction and, for a class or the token after a
/// window, the probability of that, or of every class.
nlohmann::ordered_json predictions_for(const Tensor& outputs, const RecordBatch& batch,
                                       const Dataset& dataset, const Run& run, bool with_all) {
  const Tensor output = run.vocabulary ? outputs.select(1, -1) : outputs;
  const bool is_value = run.table && run.classes.empty();
  const auto values = (is_value            ? output
                       : run.loss == "bce" ? sigmoid(output)
                                           : softmax(output))
                          .to_vector<float>();
  const auto labels = argmax(output).to_vector<std::int64_t>();
  auto rows = nlohmann::ordered_json::array();
  for (std::size_t i = 0; i < batch.indices.size(); ++i) {
    const auto own = std::span(values).subspan(i * output.size(1), output.size(1));
    auto& row = rows.emplace_back();
    row["row"] = batch.indices[i];
    if (const std::string path = run.table || run.vocabulary ? "" : dataset.name(batch.indices[i]);
        !path.empty())
      row["path"] = path;
    if (run.table && is_value) {
      row["prediction"] = run.table->target.mean + run.table->target.scale * own[0];
      continue;
    }
    row["prediction"] = labels[i];
    if (!run.vocabulary) row["prediction"] = run.classes.at(labels[i]);
    row["probability"] = own[labels[i]];
    // The names are known to differ, and looking each up would take quadratic time.
    for (std::size_t k = 0; with_all && k < run.classes.size(); ++k)
      row.get_ref<nlohmann::ordered_json::object_t&>().emplace_back("probability_" + run.classes[k],
                                                                    own[k]);
  }
  return rows;
}

std::string csv_lines(const nlohmann::ordered_json& rows, bool with_header) {
  std::string text;
  if (with_header) {
    for (const auto& item : rows[0].items()) text += csv_cell(item.key()) + ',';
    text.back() = '\n';
  }
  for (const auto& row : rows) {
    for (const auto& [key, value] : row.items()) {
      text += value.is_string() ? csv_cell(value)
              : !value.is_number_float()
                  ? value.dump()
                  : std::format("{:.{}g}", value.get<double>(), key == "prediction" ? 12 : 6);
      text += ',';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace

void predict(std::span<char*> arguments) {
  Flags flags("predict",
              "Gives what the model in the folder RUN makes of each sample of DATA, as CSV.",
              {"RUN", "DATA"});
  flags.add("out", "FILE.csv", "Write it there, and not to standard output");
  flags.add_switch("probabilities", "Add a column for each class");
  add_data_flags(flags, false);
  if (!flags.parse(arguments)) return;
  auto [settings, run, model] = read_trained_model(flags);
  const Dataset dataset = open_for_run(flags.operand(1), settings.open, run, false);
  run.check_input(dataset, settings.loader.transform, flags.operand(1));
  if (std::error_code absent;
      std::filesystem::equivalent(flags.text("out"), flags.operand(1), absent))
    throw UsageError("--out is DATA itself, which would be lost");

  const UsePrecision precision(settings.precision);
  const NoGrad no_grad;
  model.set_training(false);
  std::optional<AtomicFile> file;
  if (flags.given("out")) file.emplace(flags.text("out"));
  const DeferredInterrupt interrupt;  // So that the unfinished file is removed.
  nlohmann::ordered_json result{{"samples", 0}, {"skipped", 0}};
  std::int64_t samples = 0;
  DataLoader loader(dataset, settings.loader);
  for (const auto& batch : loader) {
    DeferredInterrupt::check();
    const auto rows = predictions_for(model(as_model_input(batch[run.input.name])), batch, dataset,
                                      run, flags.given("probabilities"));
    if (file) {
      file->write(csv_lines(rows, samples == 0));
    } else if (flags.given("json")) {
      for (const auto& row : rows) result["predictions"].push_back(row);
    } else {
      std::print("{}", csv_lines(rows, samples == 0));
    }
    samples += batch.size();
  }
  const Report report(flags.given("json"));
  if (file) {
    file->commit();
    report.line(std::format("Wrote {} predictions to {}", grouped(samples), flags.text("out")));
  }
  std::fflush(stdout);
  result.update({{"samples", samples}, {"skipped", loader.statistics().skipped}});
  report.finish(result);
}

}  // namespace stoker::cli
