#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/meaning.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>

#include <cmath>

namespace stoker {

ColumnMeaning::ColumnMeaning(const Dataset& table, const std::string& column)
    : number_(find_column(names_of(table.fields()), column, "the table")),
      field_(table.fields()[number_]) {
  const Schema& schema = table.source().schema();
  if (field_.name == "label" && field_.content == Content::Numbers) names_ = schema.classes;
  if (names_.empty() && field_.content == Content::Numbers &&
      schema.value_names.contains(field_.name))
    names_ = schema.value_names.at(field_.name);
  if (field_.varies())
    fail("the column '{}' holds image files, and is no column of values", field_.name);
}

std::string ColumnMeaning::category(const CellValue& value) const {
  if (value.numbers.empty() || value.is_missing()) return std::string(value.text);
  const double number = value.numbers[0];
  if (!has_names()) return number_name(number, field_.dtype);
  // Hugging Face marks a sample with no label by -1.
  return number < 0                                    ? ""
         : number < static_cast<double>(names_.size()) ? names_[static_cast<std::size_t>(number)]
                                                       : number_name(number);
}

double ColumnMeaning::quantity(const CellValue& value, bool is_time) const {
  if (!value.numbers.empty()) {
    if (!value.is_missing() && is_time != stoker::is_time(field_.content)) {
      fail("the column '{}' holds {}, and the model takes {}", field_.name,
           is_time ? "numbers" : "times", is_time ? "times" : "numbers");
    }
    return std::isfinite(value.numbers[0]) ? value.numbers[0] : NAN;
  }
  if (means_missing(value.text)) return NAN;
  const auto time = read_time(value.text, true);
  if (is_time && time && read_time(value.text, false).value_or(*time) == *time)
    return static_cast<double>(*time) / 1e6;
  if (const auto number = read_number(value.text); number && !is_time)
    return std::isfinite(number->value) ? number->value : NAN;
  fail(
      "the column '{}' has '{}', which is no {}; mend it, give --missing with that word, or train "
      "with --categorical or --drop",
      field_.name, value.text.substr(0, 60), is_time ? "date such as 2024-01-31" : "number");
}

CategoryIndex::CategoryIndex(const std::vector<std::string>& known) {
  for (const auto& name : known) numbers_.emplace(name, numbers_.size());
  for (const auto& [name, number] : numbers_) {
    const auto [place, is_new] = by_lower_case_.emplace(lower_case(name), number);
    if (!is_new) place->second = -1;
  }
}

std::int64_t CategoryIndex::find(const std::string& category) const {
  if (const auto found = numbers_.find(category); found != numbers_.end()) return found->second;
  if (const auto found = by_lower_case_.find(lower_case(category)); found != by_lower_case_.end())
    return found->second;
  const auto truth = read_truth(category);
  const auto number =
      truth ? std::optional(SpelledNumber{*truth ? 1.0 : 0.0}) : read_number(category);
  if (!number) return -1;
  for (const auto& name : {number_name(number->value), number->value == 0 || number->value == 1
                                                           ? number_name(number->value, DType::Bool)
                                                           : category}) {
    if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
  }
  return -1;
}

}  // namespace stoker
