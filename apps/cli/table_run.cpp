#include "table_run.h"

#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"number", "category", "time", "set aside"};

std::string treatment_of(const ColumnEncoding& column) {
  using enum ColumnEncoding::Kind;
  if (column.kind == SetAside) return "set aside: " + column.remark;
  const std::string gaps =
      column.gaps == 0
          ? ""
          : std::format("; {} gaps {}", grouped(column.gaps),
                        column.kind == Category ? "are one more" : "get the mean, and a mark");
  if (column.kind == Category)
    return std::format("{} categories{}{}{}", column.categories.size(),
                       column.remark.empty() ? "" : ", ", column.remark, gaps);
  if (column.kind == Time)
    return "a time, standardised, with its place in the day, week and year" + gaps;
  if (column.means.size() > 1)
    return std::format("{} numbers, each standardised{}", grouped(std::ssize(column.means)), gaps);
  return std::format("a number, standardised from {:.5g} +- {:.5g}{}", column.means[0],
                     column.scales[0], gaps);
}

}  // namespace

nlohmann::ordered_json encoding_to_json(const TableEncoding& encoding) {
  const TableTarget& target = encoding.target;
  nlohmann::ordered_json json{{"target",
                               {{"column", target.column},
                                {"text", target.is_text},
                                {"classes", target.classes},
                                {"mean", target.mean},
                                {"scale", target.scale}}}};
  for (const ColumnEncoding& column : encoding.columns) {
    json["columns"].push_back({{"column", column.column},
                               {"kind", kind_names.at(static_cast<std::size_t>(column.kind))},
                               {"text", column.is_text},
                               {"means", column.means},
                               {"scales", column.scales},
                               {"categories", column.categories},
                               {"gaps", column.gaps},
                               {"remark", column.remark}});
  }
  return json;
}

TableEncoding encoding_from_json(const nlohmann::ordered_json& json) {
  const auto& target = json.at("target");
  TableEncoding encoding{{target.at("column"), target.at("text"), target.at("classes"),
                          target.at("mean"), target.at("scale")},
                         {}};
  for (const auto& column : json.at("columns")) {
    const std::string kind = column.at("kind");
    const auto* found = std::ranges::find(kind_names, kind);
    if (found == kind_names.end()) fail("'{}' is no kind of column", kind);
    encoding.columns.push_back({column.at("column"),
                                static_cast<ColumnEncoding::Kind>(found - kind_names.begin()),
                                column.at("text"), column.at("means"), column.at("scales"),
                                column.at("categories"), column.at("gaps"), column.at("remark")});
  }
  return encoding;
}

void describe_encoding(const Report& report, const TableEncoding& encoding) {
  constexpr std::size_t most_shown = 200;
  const TableTarget& target = encoding.target;
  report.line(std::format(
      "Target     {}: {}; --task changes that", target.column,
      target.classes.empty()
          ? std::format("regression, standardised from {:.5g} +- {:.5g}", target.mean, target.scale)
          : "classification"));
  std::size_t shown = 0;
  for (const ColumnEncoding& column : encoding.columns) {
    if (shown++ < most_shown)
      report.line(std::format("Column     {}: {}", column.column, treatment_of(column)));
  }
  if (shown > most_shown)
    report.line(std::format("           and {} more, in run.json", shown - most_shown));
}

}  // namespace stoker::cli
