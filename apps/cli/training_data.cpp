#include "training_data.h"

#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/split.h>
#include <stoker/dataset/survey.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>

#include "digest.h"
#include "model_data.h"
#include "table_flags.h"

#include <format>
#include <numeric>
#include <set>

namespace stoker::cli {
namespace {

const std::vector<double> split_shares{0.8, 0.2};

/// Settles what there is to validate on, beside one dataset.
class Preparation {
 public:
  Preparation(const Flags& flags, const DataSettings& settings, Run& run)
      : flags_(flags), settings_(settings), run_(run), data_(flags.operand(0)) {}

  TrainingData images(Dataset all) {
    for (const char* name : {"numeric", "categorical", "task"}) {
      if (flags_.given(name))
        throw UsageError(std::format("--{} is for tables, and {} holds images", name, data_));
    }
    if (flags_.given("target") && !all.has_field("label"))
      find_column(names_of(all.fields()), flags_.text("target"), data_);
    require_labels(all, data_);
    all = with_labels_only(all, settings_.open);
    run_.classes = all.classes();
    if (run_.classes.size() < 2) {
      fail("{} has {}, so there is nothing to learn{}", data_,
           run_.classes.empty() ? "labels that are no classes" : "only one class",
           all.format() == "classes"
               ? std::format("; if the classes are inside '{}', give that folder", run_.classes[0])
               : "");
    }
    const auto survey = survey_images(all);
    run_.images = settings_.open.images;
    if (!settings_.has_depth && std::ranges::count(survey, 16, &ImageInfo::depth) > 0)
      run_.images.depth = 16;
    const Dataset needed = keep_fields(all, {"image", "label"}).with_images(run_.images);
    TrainingData data{.training = needed, .survey = survey};
    if (const auto split = other_validation()) return with_other(data, *split);
    const auto parts = hold_out(all, read_labels(all));
    return with_held_out(data, needed, parts);
  }

  TrainingData table(const Dataset& all) {
    using enum TableTarget::Task;

    run_.spelling = all.source().schema().spelling;
    const bool is_inherited = run_.table.has_value();
    const auto task = flags_.choice("task", {"classification", "regression"});
    const std::string column = flags_.text("target");
    const TableTarget target =
        run_.table ? run_.table->target
                   : TableTarget::choose(
                         all, column,
                         task.empty()           ? Automatic
                         : task == "regression" ? Regression
                                                : Classification,
                         !settings_.open.table.text.empty() &&
                             (column.empty() || match_column(settings_.open.table.text, column)));
    if (!is_inherited) run_.table = {target, {}};
    run_.classes = target.classes;
    std::set<std::string> folded;
    for (const auto& name : target.classes) {
      if (!folded.insert(lower_case(name)).second)
        settings_.open.tell("Some classes differ only in case, such as '" + name +
                            "', and are kept apart");
    }
    auto [indices, labels] = rows_with_target(all, target, settings_.open);
    const Dataset rows = std::ssize(indices) < all.size() ? select(all, std::move(indices)) : all;
    const auto split = other_validation();
    const auto parts = split ? std::vector<std::vector<std::int64_t>>() : hold_out(rows, labels);
    if (!is_inherited) {
      run_.table =
          TableEncoding::fit(split ? rows : select(rows, parts[0]), target,
                             {read_list(flags_, "numeric"), read_list(flags_, "categorical"),
                              flags_.text("group-by"), settings_.open.table.text});
    }
    const TrainingData data{
        run_.table.value().apply(rows)};  // NOLINT(bugprone-unchecked-optional-access)
    TrainingData whole =
        split ? with_other(data, *split) : with_held_out(data, data.training, parts);
    // A value that cannot be encoded should not wait for the end of an epoch.
    if (whole.validation && settings_.loader.on_error == OnError::Raise)
      scan_cells(*whole.validation, {0}, [](auto&&...) {}, 100'000);
    return whole;
  }

  TrainingData tokens(Dataset all) {
    constexpr std::int64_t usual_context = 64;
    constexpr std::int64_t most_held_out = 10'000;
    OpenOptions options = settings_.open;
    TokenOptions& tokens = options.tokens;
    are_tokens_ = true;
    if (tokens.context == 0) {
      tokens.context = usual_context;
      all = open(data_, options);
    }
    const auto other = other_validation();
    if (!run_.vocabulary) {
      const bool is_text = all.source().schema().tokens_are_text;
      run_.vocabulary = {tokens.vocabulary > 0 ? tokens.vocabulary
                         : is_text             ? 256
                                               : count_vocabulary(options, other),
                         is_text};
    }
    run_.vocabulary->stored_type = all.source().schema().tokens_are_text ? "text" : tokens.type;
    run_.vocabulary->stride = tokens.stride;
    run_.input = all.field("input");
    all = open_for_run(data_, options, run_, true);
    if (other) return with_other({all}, *other);
    // The end, since windows from all over would overlap those that are trained on.
    const auto first_held_out = all.size() - std::min(all.size() / 10, most_held_out);
    const auto overlap = tokens.stride == 0 ? 0 : ceil_div(tokens.context, tokens.stride) - 1;
    if (first_held_out == all.size() || first_held_out <= overlap) return {all};
    run_.held_out.resize(all.size() - first_held_out);
    std::iota(run_.held_out.begin(), run_.held_out.end(), first_held_out);
    run_.data_fingerprint = content_fingerprint(all);
    return {slice(all, 0, first_held_out - overlap), select(all, run_.held_out), "held-out", data_};
  }

  /// Its first samples stand for it, in choosing the transforms.
  TrainingData stream() {
    constexpr std::size_t examined = 256;
    OpenOptions options = settings_.open;
    options.table.columns = {"image",
                             {"label", flags_.given("target") ? flags_.text("target") : "label"}};
    const LoaderOptions& loading = settings_.loader;
    const auto samples =
        open_stream(data_, options, loading.shuffle ? std::optional(loading.seed) : std::nullopt);
    std::vector<Record> first;
    const auto read = samples.open(0);
    while (const auto item = first.size() < examined ? read({}) : nullptr)
      first.push_back((*item)());
    if (first.empty()) fail("{} has no samples", data_);
    TrainingData data{Dataset(InMemoryDataset(std::move(first)), options.classes)};
    data.survey = survey_images(data.training);
    data.stream = samples;
    run_.classes = options.classes;
    const auto split = other_validation();
    return split ? with_other(data, *split) : data;
  }

 private:
  /// One more than the highest token that is trained or validated on.
  std::int64_t count_vocabulary(OpenOptions options,
                                const std::optional<std::string>& other) const {
    constexpr std::int64_t most = 1 << 22;
    std::int64_t highest = 0;
    const auto scan = [&](const std::string& data) {
      for (const auto& batch :
           DataLoader(open(data, options), {.batch_size = ceil_div(1 << 18, options.tokens.context),
                                            .rank = 0,
                                            .world_size = 1})) {
        for (const auto& [name, tokens] : batch)
          highest = std::max(highest, std::ranges::max(tokens.data<const std::int64_t>()));
        if (highest >= most)
          fail("{} has the token {}; is the token type right? If so, give --vocabulary", data,
               highest);
      }
    };
    options.tokens.stride = 0;
    scan(data_);
    options.split = other.value_or("");
    if (other) scan(flags_.given("val") ? flags_.text("val") : data_);
    return highest + 1;
  }

  /// The split of other data to validate on, which may be "" for all of --val.
  std::optional<std::string> other_validation() const {
    OpenOptions options = settings_.open;
    const bool is_given = flags_.given("val");
    options.split = validation_split(is_given ? flags_.text("val") : data_, options);
    // Training on the validation split itself leaves it nothing to say.
    const auto& own = settings_.open.split;
    const bool has_own = !is_given && !options.split.empty() &&
                         (own.empty() || own.starts_with("train")) &&
                         (are_tokens_ || has_target(data_, options, run_));
    return is_given || has_own ? std::optional(options.split) : std::nullopt;
  }

  TrainingData with_other(TrainingData data, const std::string& split) const {
    const std::string other = flags_.given("val") ? flags_.text("val") : data_;
    OpenOptions options = settings_.open;
    options.split = split;
    if (run_.table) options.table.drop.clear();
    data.validation = open_for_run(other, options, run_, true);
    data.validation_name = flags_.given("val") ? "val" : split;
    data.validation_origin = split.empty() ? other : other + " (" + split + ")";
    return data;
  }

  std::vector<std::vector<std::int64_t>> hold_out(const Dataset& all,
                                                  const std::vector<std::int64_t>& labels) const {
    if (!flags_.given("group-by"))
      return stratified_indices(labels, split_shares, settings_.loader.seed);
    return grouped_indices(
        all, all.fields()[find_column(names_of(all.fields()), flags_.text("group-by"), data_)].name,
        split_shares, settings_.loader.seed);
  }

  TrainingData with_held_out(TrainingData data, const Dataset& all,
                             const std::vector<std::vector<std::int64_t>>& parts) {
    if (parts[1].empty()) return data;
    run_.held_out = parts[1];
    run_.data_fingerprint = content_fingerprint(all);
    return {select(all, parts[0]), select(all, parts[1]), "held-out", data_, data.survey};
  }

  const Flags& flags_;
  const DataSettings& settings_;
  Run& run_;
  std::string data_;
  bool are_tokens_ = false;
};

}  // namespace

void add_target_flags(Flags& flags) {
  flags.add("target", "COLUMN", "What to predict, in a table (default: label, target, class or y)");
  flags.add("task", "NAME", "classification or regression (default: as the target looks)");
  flags.add("numeric", "LIST", "Columns to take as numbers, whatever they look like");
  flags.add("categorical", "LIST", "Columns to take as categories");
  flags.add("group-by", "COLUMN", "Rows that share a value in it are held out together");
}

TrainingData open_training_data(const Flags& flags, const DataSettings& settings, Run& run) {
  const std::string& data = flags.operand(0);
  if (flags.given("target")) run.label_column = flags.text("target");
  run.missing.insert(run.missing.end(), settings.open.table.missing.begin(),
                     settings.open.table.missing.end());
  OpenOptions options = settings.open;
  options.table.label = run.label_column;
  options.table.missing = run.missing;
  Preparation preparation(flags, settings, run);
  const bool could_stream = flags.given("steps") && flags.given("classes");
  if (flags.given("stream") && !could_stream)
    throw UsageError(
        "a stream's length and classes are not known, so --stream needs --steps and --classes");
  if (wants_stream(flags, options)) {
    if (could_stream) return preparation.stream();
    options.tell(
        "These shards have no index, so they are read through before training starts. With --steps "
        "and --classes they are streamed; 'stoker convert' writes an index.");
  }
  const Dataset opened = open(data, options);
  if (opened.format() == "tokens") return preparation.tokens(opened);
  const Dataset all = as_pictures(opened, options);
  return holds_images(all) && !run.table ? preparation.images(all) : preparation.table(all);
}

}  // namespace stoker::cli
