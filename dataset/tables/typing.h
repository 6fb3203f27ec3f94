#pragma once

#include <stoker/dataset/formats/opening.h>

namespace stoker {

/// A column whose values are still text. An empty cell has none.
struct CellColumn {
  enum class Known : std::uint8_t { Nothing, Text, Bytes, Real, Truth };

  std::string name;
  NameList cells = {};
  Known known = Known::Nothing;  // What its format says of it.
};

struct CellTable {
  std::vector<CellColumn> columns;
  /// Where a row is, such as "data.csv, row 12".
  std::function<std::string(std::int64_t)> place;
  /// As beside semicolons, where 1.234 may be a thousand.
  bool suggests_decimal_commas = false;
};

/// Gives each column the type that all of its cells have, and keeps them in memory. A few cells
/// that do not fit, and spellings that can be read in two ways, are errors that name the place and
/// the option that settles them.
Dataset typed_table(CellTable table, const OpenOptions& options);

}  // namespace stoker
