#include "recipe.h"

#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/split.h>
#include <stoker/device/internal/fail.h>

#include <charconv>
#include <format>

namespace stoker::cli {
namespace {

using Settings = std::map<std::string, std::string>;

/// The rates and decays are AdamW's.
Settings settings_for(const Flags& flags, const std::string& model) {
  if (model == "gpt")
    return {{"batch-size", "12"},
            {"steps", "2000"},
            {"weight-decay", "0.1"},
            {"clip", "1"},
            {"lr", "0.003"}};
  if (flags.given("freeze")) return {{"batch-size", "32"}, {"epochs", "10"}, {"lr", "0.01"}};
  if (!model.starts_with("resnet")) return {};
  if (flags.given("weights"))
    return {{"batch-size", "32"},
            {"epochs", "10"},
            {"lr", "0.001"},
            {"weight-decay", "0.05"},
            {"label-smoothing", "0.1"}};
  return {{"batch-size", "64"},
          {"epochs", "15"},
          {"lr", "0.002"},
          {"weight-decay", "0.1"},
          {"label-smoothing", "0.1"}};
}

const std::map<std::string, Settings> optimizer_settings{
    {"adam", {{"weight-decay", "0"}}},
    {"adamw", {}},
    {"rmsprop", {{"lr", "0.0005"}, {"weight-decay", "0"}, {"momentum", "0"}}},
    {"sgd", {{"lr", "0.05"}, {"weight-decay", "0.0005"}, {"momentum", "0.9"}}}};

const std::map<std::string, Schedule> schedules{
    {"constant", constant_rate()}, {"cosine", cosine_decay()}, {"exponential", exponential_decay()},
    {"linear", linear_decay()},    {"one-cycle", one_cycle()}, {"step", step_decay()}};

template <class Table>
std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.push_back(entry.first);
  return names;
}

bool is_regression(const Run& run) { return run.table && run.classes.empty(); }

std::vector<float> class_weights(const Flags& flags, const Run& run, const TrainingData& data) {
  std::vector<float> weights;
  if (flags.text("class-weights") == "balanced") {
    if (data.stream)
      throw UsageError("a stream's classes cannot be counted; give --class-weights as numbers");
    std::vector<double> counts(run.classes.size());
    for (const auto label : read_labels(data.training)) ++counts.at(label);
    const double each =
        static_cast<double>(data.training.size()) /
        static_cast<double>(std::ranges::count_if(counts, [](double n) { return n > 0; }));
    for (const double count : counts)
      weights.push_back(count == 0 ? 1 : static_cast<float>(each / count));
    return weights;
  }
  for (const auto& word : split_trimmed(flags.text("class-weights"), ',')) {
    float& weight = weights.emplace_back(NAN);
    if (std::from_chars(word.data(), word.data() + word.size(), weight).ptr !=
        word.data() + word.size())
      weight = NAN;
  }
  if (weights.size() != run.classes.size() ||
      !std::ranges::all_of(weights, [](float x) { return x >= 0 && x < INFINITY; })) {
    throw UsageError(
        std::format("--class-weights is '{}', and must be balanced, or a number from 0 up for each "
                    "of the {} classes",
                    flags.text("class-weights"), run.classes.size()));
  }
  return weights;
}

std::string monitored_metric(const Flags& flags, const Run& run, const TrainingData& data) {
  if (!data.validation || data.validation_name == "test") {
    if (flags.given("patience") || flags.given("monitor"))
      throw UsageError(
          "--patience and --monitor need data to validate on, and a test split never decides "
          "anything; give --val");
    return "";
  }
  if (run.vocabulary) return flags.choice("monitor", {"loss", "accuracy", "perplexity"});
  if (is_regression(run)) return flags.choice("monitor", {"loss", "rmse", "mae", "r2"});
  if (flags.text("monitor") == "top_k_accuracy" &&
      std::ssize(run.classes) <= flags.integer("top-k", 1))
    throw UsageError("--monitor top_k_accuracy needs a --top-k below the number of classes");
  return flags.choice("monitor",
                      {"loss", "accuracy", "top_k_accuracy", "precision", "recall", "f1", "auroc"});
}

}  // namespace

void add_recipe_flags(Flags& flags) {
  flags.group("Optimisation (where no default is shown, the model decides)");
  flags.add("epochs", "N", "Passes over the data");
  flags.add("steps", "N", "Steps of the optimizer, in place of --epochs");
  flags.add("optimizer", "NAME", listed(names_in(optimizer_settings)), "adamw");
  flags.add("lr", "X", "The peak learning rate");
  flags.add("momentum", "X", "For sgd (default: 0.9) and rmsprop (0)");
  flags.add("weight-decay", "X", "Pulls weights towards 0");
  flags.add("schedule", "NAME", listed(names_in(schedules)), "cosine");
  flags.add("warmup", "SHARE",
            "Of the steps, before the schedule (default: 0.1, and 0 for one-cycle)");
  flags.add("clip", "X", "The longest that the gradient may be; 0 for no limit");
  flags.add("accumulate", "N", "Batches in a step", "1");
  flags.add("average", "DECAY", "Validate and save a moving average of the weights, as with 0.999",
            "0");
  flags.add("loss", "NAME",
            "cross-entropy or bce for classes, mse or huber for values (default: the first)");
  flags.add("label-smoothing", "SHARE", "Of each label, spread over all classes");
  flags.add("class-weights", "LIST", "One for each class, or balanced");
  flags.add("monitor", "METRIC", "What tells the best epoch, such as accuracy, f1 or rmse", "loss");
  flags.add("patience", "N", "Stop after so many epochs with no new best, and save the best");
  flags.add("top-k", "N", "For top_k_accuracy", "5");
  flags.add_switch("drop-last", "Leave out a short last batch");
}

void choose_recipe(Flags& flags, Run& run, const TrainingData& data) {
  const auto adopt = [&](const Settings& settings) {
    for (const auto& [name, value] : settings) flags.adopt(name, value);
  };
  const Settings& by_optimizer =
      optimizer_settings.at(flags.choice("optimizer", names_in(optimizer_settings)));
  if (flags.given("momentum") && !by_optimizer.contains("momentum"))
    throw UsageError("--momentum is for sgd and rmsprop");
  if (is_regression(run) && (flags.given("label-smoothing") || flags.given("class-weights")))
    throw UsageError(
        "--label-smoothing and --class-weights are for classes, and this is regression");
  adopt(by_optimizer);
  adopt(settings_for(flags, run.model));
  adopt({{"batch-size", flags.text("batch-size")},
         {"lr", "0.003"},
         {"weight-decay", "0.01"},
         {"warmup", flags.text("schedule") == "one-cycle" ? "0" : "0.1"},
         {"loss", is_regression(run) ? "mse" : "cross-entropy"}});
  // A small table has few steps in an epoch.
  constexpr std::int64_t enough_steps = 10'000;
  const auto batch = flags.integer("batch-size", 1);
  flags.adopt(
      "epochs",
      std::to_string(run.table
                         ? std::clamp<std::int64_t>(
                               ceil_div(enough_steps, ceil_div(data.training.size(), batch)), 5, 30)
                         : 5));
  // A batch norm cannot learn from one value.
  const bool may_norm_single_pixels = run.model == "layers" || run.model.starts_with("resnet");
  if (may_norm_single_pixels && !data.stream && data.training.size() > batch &&
      data.training.size() % batch == 1)
    flags.adopt("drop-last", "true");
  run.loss = is_regression(run) ? flags.choice("loss", {"mse", "huber"})
             : run.vocabulary   ? flags.choice("loss", {"cross-entropy"})
                                : flags.choice("loss", {"cross-entropy", "bce"});
}

std::unique_ptr<Optimizer> make_optimizer(const Flags& flags, const Run& run, const Module& model) {
  const std::string name = flags.text("optimizer");
  const double rate = flags.number("lr");
  const bool is_gpt = run.model == "gpt";
  const WeightDecay decay(static_cast<float>(flags.number("weight-decay")), !is_gpt);
  const float momentum = flags.given("momentum") ? static_cast<float>(flags.share("momentum")) : 0;
  const float beta2 = is_gpt ? 0.99F : 0.999F;
  if (name == "sgd")
    return std::make_unique<Sgd>(model.parameters(), SgdOptions{rate, momentum, decay});
  if (name == "rmsprop")
    return std::make_unique<RmsProp>(
        model.parameters(),
        RmsPropOptions{.learning_rate = rate, .momentum = momentum, .weight_decay = decay});
  if (name == "adam")
    return std::make_unique<Adam>(
        model.parameters(),
        AdamOptions{.learning_rate = rate, .beta2 = beta2, .weight_decay = decay});
  return std::make_unique<AdamW>(
      model.parameters(),
      AdamWOptions{.learning_rate = rate, .beta2 = beta2, .weight_decay = decay});
}

Task make_task(const Flags& flags, const Run& run, const TrainingData& data, Device device) {
  Task task = run.task();
  task.top_k = flags.integer("top-k", 1);
  if (is_regression(run)) return task;
  ClassLoss loss{.binary = run.loss == "bce"};
  if (flags.given("label-smoothing"))
    loss.smoothing = static_cast<float>(flags.share("label-smoothing"));
  if (flags.given("class-weights"))
    loss.class_weights = Tensor::from(class_weights(flags, run, data)).to(device);
  task.validation_loss = std::exchange(task.loss, loss);
  return task;
}

FitOptions make_fit_options(const Flags& flags, const Run& run, const TrainingData& data) {
  FitOptions fit{
      .schedule = with_warmup(schedules.at(flags.choice("schedule", names_in(schedules))),
                              flags.share("warmup")),
      .accumulate = flags.integer("accumulate", 1, 1'000'000),
      .clip = flags.given("clip") ? flags.number("clip") : 0,
      .average = flags.share("average"),
      .monitor = monitored_metric(flags, run, data),
      .patience = flags.given("patience") ? flags.integer("patience", 1) : 0,
      .checkpoints = {
          .keep = flags.integer("keep", 1),
          .every = std::chrono::duration<double>(60 * flags.number("checkpoint-minutes"))}};
  if (flags.given("epochs")) fit.epochs = flags.integer("epochs", 1, 1'000'000'000);
  if (flags.given("steps")) fit.steps = flags.integer("steps", 1);
  if (flags.given("checkpoint-epochs"))
    fit.checkpoints.every_epochs = flags.integer("checkpoint-epochs", 1);
  return fit;
}

}  // namespace stoker::cli
