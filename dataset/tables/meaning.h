#pragma once

#include <stoker/dataset/table_encoding.h>
#include <stoker/dataset/tables/values.h>

#include <unordered_map>

namespace stoker {

/// Reads one column's cells as what an encoding takes them for, however the table stores them.
class ColumnMeaning {
 public:
  /// Throws if the table has no such column.
  ColumnMeaning(const Dataset& table, const std::string& column);

  std::size_t number() const { return number_; }
  const Field& field() const { return field_; }
  /// Whether its numbers stand for names.
  bool has_names() const { return !names_.empty(); }
  const std::vector<std::string>& names() const { return names_; }

  /// Empty if it is missing.
  std::string category(const CellValue& value) const;
  /// NaN if it is missing or infinite. Text must spell a number, or a time if `is_time`.
  double quantity(const CellValue& value, bool is_time = false) const;

 private:
  std::size_t number_;
  Field field_;
  std::vector<std::string> names_;
};

/// Finds a category among known ones, also in another case if that leaves no doubt. A truth is also
/// known by its number, and a number by any spelling.
class CategoryIndex {
 public:
  explicit CategoryIndex(const std::vector<std::string>& known);
  /// -1 if it is not among them.
  std::int64_t find(const std::string& category) const;

 private:
  std::unordered_map<std::string, std::int64_t> numbers_;
  std::unordered_map<std::string, std::int64_t> by_lower_case_;
};

}  // namespace stoker
