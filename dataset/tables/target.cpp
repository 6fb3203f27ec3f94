#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/meaning.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>

#include <cmath>
#include <format>

namespace stoker {
namespace {

constexpr std::size_t most_target_classes = 100'000;

struct Sightings {
  std::int64_t count;
  std::int64_t first;
};

std::string usual_target(const Dataset& table) {
  const auto names = names_of(table.fields());
  for (const char* name : {"label", "labels", "target", "class", "y"}) {
    if (const auto found = match_column(names, name)) return names[*found];
  }
  fail("say which column to predict, with --target; the columns are: {}",
       listed(std::span(names).first(std::min<std::size_t>(names.size(), 40))));
}

/// A rare NA among classes is as likely a gap as a class. "None" is often a class.
void refuse_open_gaps(const std::map<std::string, Sightings>& seen, std::int64_t rows,
                      const std::string& column) {
  for (const auto& [name, sightings] : seen) {
    if (!means_missing(name) || lower_case(name) == "none" || 10 * sightings.count > rows) continue;
    fail(
        "row {} of the data, column '{}': '{}' may be a class or a missing target; give --missing "
        "'{}' to leave out such rows, or --text '{}' to keep it",
        sightings.first + 1, column, name, name, column);
  }
}

}  // namespace

TableTarget TableTarget::choose(const Dataset& table, const std::string& column, Task task,
                                bool is_verbatim) {
  const ColumnMeaning meaning(table, column.empty() ? usual_target(table) : column);
  const Field& field = meaning.field();
  TableTarget target{field.name, is_string(field.content)};
  if (!target.is_text && (field.content != Content::Numbers || field.shape.count() != 1))
    fail("the target must be one number or one text, and is {}", field);
  std::map<std::string, Sightings> seen;
  std::int64_t rows = 0;
  bool are_whole = true;
  const std::size_t most_seen =
      target.is_text || meaning.has_names() || task == Task::Classification ? most_target_classes
                                                                            : 20;
  scan_cells(table, {meaning.number()}, [&](auto, std::int64_t row, const CellValue& value) {
    if (value.is_missing()) return;
    ++rows;
    are_whole &= value.numbers.empty() || value.numbers[0] == std::floor(value.numbers[0]);
    if (seen.size() <= most_seen)
      ++seen.try_emplace(meaning.category(value), Sightings{0, row}).first->second.count;
  });
  seen.erase("");
  if (seen.size() < 2)
    fail("the column '{}' has {}, so there is nothing to learn", field.name,
         seen.empty() ? "no values" : "only one value");
  const bool come_again = seen.size() == 2 || 2 * std::ssize(seen) <= rows;
  if (task == Task::Regression ||
      (task == Task::Automatic && !target.is_text && !meaning.has_names() &&
       !(are_whole && seen.size() <= most_seen && come_again)))
    return target;

  if (seen.size() > most_seen ||
      (task == Task::Automatic && !come_again && seen.size() > 20 && !meaning.has_names())) {
    fail(
        "the column '{}' has {} values or more in {} rows, which look like no classes; choose "
        "another --target, or give --task",
        field.name, seen.size(), rows);
  }
  if (target.is_text && !is_verbatim) refuse_open_gaps(seen, rows, field.name);
  for (const auto& [name, sightings] : seen) target.classes.push_back(name);
  if (!target.is_text && field.dtype != DType::Bool && !meaning.has_names()) {
    std::ranges::sort(target.classes, {}, [](const std::string& name) {
      return read_number(name).value_or(SpelledNumber()).value;
    });
  }
  if (meaning.has_names()) target.classes = meaning.names();
  return target;
}

TableTarget::Rows TableTarget::rows_of(const Dataset& table) const {
  const ColumnMeaning meaning(table, column);
  const CategoryIndex index(classes);
  Rows rows;
  scan_cells(table, {meaning.number()}, [&](auto, std::int64_t row, const CellValue& value) {
    const std::string name = classes.empty() ? "" : meaning.category(value);
    const auto label = classes.empty() ? 0 : index.find(name);
    if (classes.empty() ? std::isnan(meaning.quantity(value)) : label < 0 && means_missing(name))
      return;
    if (label < 0)
      ClassNumbers(classes, {}, "").of(name, std::format("row {} of the data", row + 1));
    rows.indices.push_back(row);
    rows.labels.push_back(label);
  });
  if (rows.indices.empty()) fail("no row has a value in the column '{}'", column);
  return rows;
}

}  // namespace stoker
