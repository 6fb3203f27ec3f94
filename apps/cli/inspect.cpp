#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/split.h>
#include <stoker/dataset/survey.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>

#include "check.h"
#include "commands.h"
#include "data_flags.h"
#include "grid.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <format>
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
    ++kinds[std::format("{}{}", image.format, image.depth == 16 ? ", 16-bit" : "")];
  }
  const auto [height, width] = spread_of_sizes(images);
  const auto text = [](const SizeSpread& s) {
    return s.least == s.most ? std::to_string(s.least)
                             : std::format("{} to {} (median {})", s.least, s.most, s.median);
  };
  report.line(std::format(
      "Files    {}{}",
      listed(kinds, [](const auto& kind) { return grouped(kind.second) + ' ' + kind.first; }),
      std::ssize(images) < samples
          ? std::format(", of the {} that were looked at", grouped(std::ssize(images)))
          : ""));
  report.line(std::format("Sizes    height {}, width {}", text(height), text(width)));
  const auto json = [](const SizeSpread& s) {
    return Json{{"min", s.least}, {"median", s.median}, {"max", s.most}};
  };
  return {{"examined", images.size()},
          {"kinds", kinds},
          {"height", json(height)},
          {"width", json(width)}};
}

/// For each field. Data that is too large to be shuffled whole is counted only `thoroughly`.
std::vector<std::optional<std::int64_t>> count_missing(const Dataset& dataset, bool thoroughly) {
  std::vector<std::optional<std::int64_t>> counts(dataset.fields().size(), 0);
  std::vector<std::size_t> counted;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const Field& field = dataset.fields()[i];
    const bool can_lack = is_string(field.content) || is_time(field.content) ||
                          (is_floating(field.dtype) && field.shape.rank() == 0);
    if (can_lack) counted.push_back(i);
  }
  std::vector<std::int64_t> found(counted.size());
  bool is_known = thoroughly || !dataset.blocks();
  try {
    if (is_known)
      scan_cells(dataset, counted, [&](std::size_t slot, auto, const CellValue& value) {
        found[slot] += value.is_missing() ? 1 : 0;
      });
  } catch (const SampleError&) {
    is_known = false;  // It is for --check to list.
  }
  for (std::size_t slot = 0; slot < counted.size(); ++slot)
    counts[counted[slot]] = is_known ? std::optional(found[slot]) : std::nullopt;
  return counts;
}

/// Image files have a height or width where all that were looked at agree on it.
Json describe_fields(const Report& report, std::vector<Field> fields, const Json& images,
                     const std::vector<std::optional<std::int64_t>>& missing) {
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
    if (field.content == Content::List) shape[0] = nullptr;
    const auto gaps = missing[list.size()];
    report.line(std::format("{:<9}{}{}", list.empty() ? "Fields" : "", to_string(field),
                            gaps && *gaps > 0 ? ", " + grouped(*gaps) + " missing" : ""));
    list.push_back({{"name", field.name},
                    {"dtype", type_name(field)},
                    {"shape", is_string(field.content) ? Json::array() : shape},
                    {"missing", gaps ? Json(*gaps) : Json()}});
  }
  return list;
}

std::vector<std::int64_t> describe_classes(const Report& report, const Dataset& dataset) {
  constexpr std::size_t most_shown = 100;
  const auto& classes = dataset.classes();
  std::vector<std::int64_t> counts(classes.size());
  if (classes.empty() || !dataset.has_field("label")) return counts;
  for (const auto label : read_labels(dataset)) {
    if (label >= 0 && label < std::ssize(counts)) ++counts[label];
  }
  report.line(std::format("Classes  {}", grouped(std::ssize(classes))));
  for (std::size_t i = 0; i < std::min(classes.size(), most_shown); ++i) {
    report.line(std::format("  {:>5}  {}: {}", i, classes[i], grouped(counts[i])));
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
      (splits.empty() ? "" : std::format(" in {}; the splits are: {}", split, listed(splits))));
  if (const auto& find_blocks = dataset.blocks()) {
    const Blocks blocks = find_blocks();
    report.line(std::format("Shuffle  in {} blocks, {} at a time",
                            grouped(std::ssize(blocks.sizes)), grouped(blocks.window)));
  }
  const Json images = describe_images(report, findings.images, sound);
  const Json fields = describe_fields(report, dataset.fields(), images,
                                      count_missing(dataset, flags.given("check")));
  const auto counts = describe_classes(report, dataset);
  Json problems = Json::array();
  for (const auto& [index, path, error] : findings.problems) {
    report.line(std::format("Bad      {}: {}",
                            path.empty() ? std::format("sample {}", index) : path, error));
    problems.push_back({{"index", index}, {"path", path}, {"error", error}});
  }
  if (flags.given("check") && problems.empty()) {
    report.line("Checked  all " + grouped(checked) + " samples, and found nothing wrong");
  }
  if (flags.given("grid") && problems.empty()) report.line("Grid     " + flags.text("grid"));
  report.finish({{"format", dataset.format()},
                 {"samples", dataset.size()},
                 {"splits", splits},
                 {"shuffle", dataset.blocks() ? "blocks" : "whole"},
                 {"fields", fields},
                 {"classes", dataset.classes()},
                 {"class_counts", counts},
                 {"images", images},
                 {"problems", problems}});
  if (!problems.empty()) fail("bad samples: {} of {}", problems.size(), checked);
}

}  // namespace stoker::cli
