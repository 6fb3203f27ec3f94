#include <stoker/dataset/arrow/readers.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/csv_layout.h>
#include <stoker/dataset/tables/typing.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <ranges>

namespace stoker {
namespace {

/// One file's cells.
struct CsvFile {
  std::string origin;
  CsvLayout layout;
  std::vector<NameList> columns;
  std::vector<std::int64_t> passed_over;  // Ascending places of blank rows and repeated headers.

  std::int64_t rows() const { return columns[0].size(); }

  std::string place(std::int64_t row) const {
    for (const auto gone : passed_over) row += gone <= row ? 1 : 0;
    return std::format("{}, row {}", origin, layout.first_row + row);
  }

  void split(std::string_view body) {
    columns.resize(layout.names.size());
    std::int64_t seen = 0;
    const auto left = arrow::readers().split_rows(
        body, layout.delimiter, columns.size(), [&](std::span<const arrow::CsvCell> cells) {
          const auto all_are = [&](const auto& expected) {
            return std::ranges::equal(cells, expected, {},
                                      [](const auto& cell) { return trimmed(cell.text); });
          };
          if (std::ranges::all_of(cells,
                                  [](const auto& cell) { return trimmed(cell.text).empty(); }) ||
              all_are(layout.header)) {
            passed_over.push_back(seen++);
            return;
          }
          if (cells.size() != columns.size()) {
            fail(
                "{}, row {} has {} cells, and the table has {} columns; mend it, or give "
                "--delimiter or --header-row",
                origin, layout.first_row + seen, cells.size(), columns.size());
          }
          for (std::size_t i = 0; i < cells.size(); ++i)
            columns[i].push_back(plain_cell(cells[i].text, cells[i].is_quoted));
          if (++seen % 4096 == 0) detail::check_interrupt();
        });
    if (left > 0)
      fail("{}, row {} opens a quote that is not closed within 256 MB, or at all", origin,
           layout.first_row + seen);
  }

  /// Spreadsheets save the empty columns beside a table too.
  void drop_blank_columns() {
    for (auto i = layout.header.size(); i-- > 0 && columns.size() > 1;) {
      if (!layout.header[i].empty() || !columns[i].characters().empty()) continue;
      columns.erase(columns.begin() + i);
      layout.names.erase(layout.names.begin() + i);
    }
  }

  /// A last row that starts with the word Total, which no other row does, is a spreadsheet's sum.
  bool ends_in_total() const {
    const auto last = rows() - 1;
    const auto first = std::ranges::find_if(
        columns, [&](const NameList& cells) { return last > 1 && !cells[last].empty(); });
    if (first == columns.end()) return false;
    const std::string word = column_key((*first)[last]);
    if (word != "total" && word != "total:" && word != "totals" && word != "grandtotal")
      return false;
    return std::ranges::none_of(std::views::iota(std::int64_t{0}, last),
                                [&](auto row) { return (*first)[row] == (*first)[last]; });
  }

  static CsvFile read(const Blob& blob, const OpenOptions& options) {
    std::string text = decoded_text(blob.whole(), options.table.encoding, blob.name());
    if (text.ends_with('\x1a')) text.pop_back();  // How DOS ends a file.
    if (!text.ends_with('\n')) text += '\n';
    CsvFile file{blob.name(), CsvLayout::of(text, blob.name(), options)};
    file.split(std::string_view(text).substr(file.layout.body));
    file.drop_blank_columns();
    const auto& gone = file.passed_over;
    if (!gone.empty() && gone[0] < file.rows()) {
      options.tell(std::format("{}: left out blank rows and repeated headers, such as row {}",
                               file.origin, file.layout.first_row + gone[0]));
    }
    if (file.ends_in_total()) {
      options.tell(file.place(file.rows() - 1) + ": left out, as it holds totals");
      for (NameList& cells : file.columns) cells.pop_back();
    }
    return file;
  }
};

}  // namespace

Dataset open_csv(const Opening& opening) {
  const auto blobs = opening.files.open_all();
  require_memory_for(blobs);
  std::vector<CsvFile> files;
  std::vector<std::int64_t> sizes;
  sizes.reserve(blobs.size());
  for (const auto& blob : blobs)
    sizes.push_back(files.emplace_back(CsvFile::read(*blob, opening.options)).rows());
  const detail::Chain rows(sizes);
  if (rows.size() == 0) fail("{} has a header, and no rows", opening.name());

  const auto& names = files[0].layout.names;
  for (const auto& name : opening.options.table.text) find_column(names, name, opening.name());
  std::vector<OfferedColumn> offered;
  offered.reserve(names.size());
  for (const auto& name : names) offered.push_back({name});
  CellTable table{
      .place =
          [&](std::int64_t row) { return files[rows.find(row).part].place(rows.find(row).index); },
      .suggests_decimal_commas = files[0].layout.delimiter == ';'};
  for (const auto number : choose_columns(offered, opening)) {
    NameList& cells =
        table.columns.emplace_back(CellColumn{names[number], std::move(files[0].columns[number])})
            .cells;
    for (CsvFile& file : std::span(files).subspan(1)) {
      const auto& own = file.layout.names;
      const NameList more =
          std::move(file.columns[number < own.size() && own[number] == names[number]
                                     ? number
                                     : find_column(own, names[number], file.origin)]);
      for (std::int64_t row = 0; row < more.size(); ++row) cells.push_back(more[row]);
      if (own.size() > names.size() && opening.options.table.columns.empty()) {
        fail("{} has more columns than {}; choose among them with --columns", file.origin,
             files[0].origin);
      }
    }
    if (cells.size() != rows.size())
      fail("the columns of {} and the files beside it cannot be matched by name", opening.name());
  }
  return typed_table(std::move(table), opening.options);
}

}  // namespace stoker
