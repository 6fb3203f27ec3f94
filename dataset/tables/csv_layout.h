#pragma once

#include <stoker/dataset/formats/opening.h>

namespace stoker {

/// Where a CSV file's table starts, and what parts its cells.
struct CsvLayout {
  char delimiter;
  std::vector<std::string> names;   // Each differs from the others.
  std::vector<std::string> header;  // As it is written, or nothing.
  std::size_t body;                 // The offset of the first row of data.
  std::int64_t first_row;           // Its number, as a spreadsheet counts.

  /// `text` ends in a line end. Titles and blank rows above the header are passed over.
  static CsvLayout of(std::string_view text, const std::string& origin, const OpenOptions& options);
};

/// A cell without the spaces around it, unless they are within its quotes.
std::string_view plain_cell(std::string_view cell, bool is_quoted);

}  // namespace stoker
