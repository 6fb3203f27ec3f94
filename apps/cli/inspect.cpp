#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/split.h>
#include <stoker/dataset/survey.h>
#include <stoker/device/internal/fail.h>

#include "check.h"
#include "commands.h"
#include "data_flags.h"
#include "grid.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <map>

namespace stoker::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Empty for data that is not image files.
Json describe_images(const Report& report, const std::vector<ImageInfo>& images,
                     std::int64_t samples) {
  if (images.empty()) return nullptr;
  std::map<std::string, std::int64_t> kinds;
  for (const auto& image : images) {
    ++kinds[fmt::format("{}{}", image.format, image.depth == 16 ? ", 16-bit" : "")];
  }
  const auto [height, width] = spread_of_sizes(images);
  const auto text = [](const SizeSpread& s) {
    return s.least == s.most ? std::to_string(s.least)
                             : fmt::format("{} to {} (median {})", s.least, s.most, s.median);
  };
  report.line(fmt::format(
      "Files    {}{}",
      listed(kinds, [](const auto& kind) { return grouped(kind.second) + ' ' + kind.first; }),
      std::ssize(images) < samples
          ? fmt::format(", of the {} that were looked at", grouped(std::ssize(images)))
          : ""));
  report.line(fmt::format("Sizes    height {}, width {}", text(height), text(width)));
  const auto json = [](const SizeSpread& s) {
    return Json{{"min", s.least}, {"median", s.median}, {"max", s.most}};
  };
  return {{"examined", images.size()},
          {"kinds", kinds},
          {"height", json(height)},
          {"width", json(width)}};
}

/// Image files have a height or width where all that were looked at agree on it.
Json describe_fields(const Report& report, std::vector<Field> fields, const Json& images) {
  Json list = Json::array();
  for (Field& field : fields) {
    const bool varies = field.varies();
    for (const auto& [axis, side] : {std::pair{2, "height"}, {1, "width"}}) {
      if (varies && !images.is_null() && images[side]["min"] == images[side]["max"]) {
        field.shape[field.shape.rank() - axis] = images[side]["min"];
      }
    }
    Json shape = Json::array();
    for (const auto size : field.shape) shape.push_back(size == Field::any ? Json() : Json(size));
    list.push_back({{"name", field.name},
                    {"dtype", to_string(field.dtype)},
                    {"shape", shape},
                    {"missing", 0}});
  }
  report.line("Fields   " + listed(fields, [](const Field& field) { return to_string(field); }));
  return list;
}

std::vector<std::int64_t> describe_classes(const Report& report, const Dataset& dataset) {
  constexpr std::size_t most_shown = 100;
  const auto& classes = dataset.classes();
  std::vector<std::int64_t> counts(classes.size());
  if (classes.empty() || !dataset.has_field("label")) return counts;
  for (const auto label : read_labels(dataset)) ++counts.at(label);
  report.line(fmt::format("Classes  {}", grouped(std::ssize(classes))));
  for (std::size_t i = 0; i < std::min(classes.size(), most_shown); ++i) {
    report.line(fmt::format("  {:>5}  {}: {}", i, classes[i], grouped(counts[i])));
  }
  if (classes.size() > most_shown) report.line("         and more, which --json lists");
  return counts;
}

}  // namespace

void inspect(std::span<char*> arguments) {
  Flags flags("inspect", "Says what DATA holds.", {"DATA"});
  flags.add_switch("check", "Read and decode every split, and list each bad file");
  flags.add("grid", "FILE.png", "Draw the first batch as a model would get it");
  add_data_flags(flags, false);
  if (!flags.parse(arguments)) return;
  if (flags.given("grid") && !flags.text("grid").ends_with(".png")) {
    throw UsageError("--grid writes a PNG file, so its name must end in .png");
  }
  const DataSettings settings = read_data_flags(flags, false);
  const Dataset dataset = open(flags.operand(0), settings.open);
  const auto splits = list_splits(flags.operand(0), settings.open);
  Findings findings = flags.given("check") ? check_samples(dataset, settings.loader)
                                           : Findings{survey_images(dataset)};
  const auto sound = dataset.size() - std::ssize(findings.problems);
  auto checked = findings.checked;
  for (OpenOptions other = settings.open; const auto& split : splits) {
    if (!flags.given("check") || flags.given("split") || split == "train") continue;
    other.split = split;
    Findings part = check_samples(open(flags.operand(0), other), settings.loader);
    std::ranges::move(part.problems, std::back_inserter(findings.problems));
    checked += part.checked;
  }
  if (flags.given("grid") && findings.problems.empty()) {
    save_png(flags.text("grid"),
             draw_grid(DataLoader(dataset, settings.loader).peek(), settings.loader.transform));
  }

  const Report report(flags.given("json"));
  report.line("Format   " + dataset.format());
  const auto split = splits.empty()                ? ""
                     : settings.open.split.empty() ? "train"
                                                   : settings.open.split;
  report.line(
      "Samples  " + grouped(dataset.size()) +
      (splits.empty() ? "" : fmt::format(" in {}; the splits are: {}", split, listed(splits))));
  const Json images = describe_images(report, findings.images, sound);
  const Json fields = describe_fields(report, dataset.fields(), images);
  const auto counts = describe_classes(report, dataset);
  Json problems = Json::array();
  for (const auto& [index, path, error] : findings.problems) {
    report.line(fmt::format("Bad      {}: {}",
                            path.empty() ? fmt::format("sample {}", index) : path, error));
    problems.push_back({{"index", index}, {"path", path}, {"error", error}});
  }
  if (flags.given("check") && problems.empty()) {
    report.line("Checked  all " + grouped(checked) + " samples, and found nothing wrong");
  }
  if (flags.given("grid") && problems.empty()) report.line("Grid     " + flags.text("grid"));
  report.finish({{"format", dataset.format()},
                 {"samples", dataset.size()},
                 {"splits", splits},
                 {"fields", fields},
                 {"classes", dataset.classes()},
                 {"class_counts", counts},
                 {"images", images},
                 {"problems", problems}});
  if (!problems.empty()) fail("bad samples: {} of {}", problems.size(), checked);
}

}  // namespace stoker::cli
