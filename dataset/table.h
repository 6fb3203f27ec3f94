#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace stoker {

/// A field's name, and that of the column that it comes from.
struct ColumnName {
  // NOLINTBEGIN(google-explicit-constructor)
  ColumnName(const char* both) : field(both), column(both) {}
  ColumnName(const std::string& both) : field(both), column(both) {}
  // NOLINTEND(google-explicit-constructor)
  ColumnName(std::string as, std::string from) : field(std::move(as)), column(std::move(from)) {}

  std::string field;
  std::string column;
};

/// How a table spelled what can be read in two ways, where it or the user said.
struct Spelling {
  bool has_decimal_commas = false;
  std::string date_order = {};
};

/// For tables, and for the arrays, features and members that other formats have as their columns.
/// A name also finds a column that differs from it in case, spaces, hyphens or underscores.
struct TableOptions {
  /// By default all that can be held, under their own names.
  std::vector<ColumnName> columns = {};
  std::vector<std::string> drop = {};
  /// In a table of images: the column that becomes `label`. By default one that is named like it.
  std::string label = {};
  /// In an SQLite file. By default the split's, or the only one.
  std::string table = {};

  // How text is spelled. Where one is not set the file decides, and if it cannot, that is an error.
  std::string encoding = "UTF-8";
  char delimiter = 0;
  /// From 1, or 0 if there is none.
  std::optional<int> header_row = std::nullopt;
  char decimal = 0;
  /// "dmy" or "mdy", for dates such as 01/02/2024.
  std::string date_order = {};
  /// That of an earlier table from the same hands. It decides only what no cell does.
  Spelling usual = {};
  /// Values that stand for none, in every column.
  std::vector<std::string> missing = {};
  /// Columns that stay text, whatever they look like.
  std::vector<std::string> text = {};
};

}  // namespace stoker
