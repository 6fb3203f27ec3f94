#include <stoker/dataset/arrow/readers.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/csv_layout.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <map>
#include <set>

namespace stoker {
namespace {

constexpr std::size_t rows_examined = 64;

bool is_numeral(std::string_view text) {
  return !means_missing(text) && (read_number(text, '.') || read_number(text, ','));
}

/// The first rows, as one delimiter parts them.
struct CsvHead {
  struct Row {
    std::vector<std::string> cells;
    std::size_t end;

    std::int64_t filled() const { return std::ssize(cells) - std::ranges::count(cells, ""); }
  };

  char delimiter;
  std::vector<Row> rows = {};
  std::size_t width = 0;      // That most of the rows have.
  std::int64_t agreeing = 0;  // How many do.
  std::int64_t written = 0;   // How many are not blank.
  std::size_t header = 0;

  CsvHead(std::string_view text, char mark, std::size_t first_row, const std::string& origin)
      : delimiter(mark) {
    std::map<std::size_t, std::int64_t> widths;
    for (std::size_t at = 0; at < text.size() &&
                             static_cast<std::size_t>(written) < rows_examined &&
                             rows.size() < first_row + 1000;) {
      Row row;
      const auto taken = arrow::readers().split_row(
          text.substr(at), delimiter, [&](std::string_view cell, bool is_quoted) {
            if (row.cells.size() == most_columns)
              fail("{} has more than {} columns", origin, most_columns);
            row.cells.emplace_back(trimmed(plain_cell(cell, is_quoted)));
          });
      if (taken == 0) break;
      row.end = at += taken;
      if (row.filled() > 0 && rows.size() >= first_row) {
        ++widths[row.cells.size()];
        ++written;
      }
      rows.push_back(std::move(row));
    }
    for (const auto& [size, count] : widths) {
      // A short table may have as many lines of title as rows.
      if (count >= agreeing || (width == 1 && count > 1))
        std::tie(width, agreeing) = std::pair(size, count);
    }
    header = first_row;
  }

  /// A title has other cells than the table, or is padded to its width with empty ones.
  void find_header() {
    std::int64_t fullest = 0;
    for (const Row& row : rows)
      fullest = std::max(fullest, row.cells.size() == width ? row.filled() : 0);
    const auto is_header = [&](const Row& row) {
      const bool follows_index = row.cells[0].empty() && row.filled() == std::ssize(row.cells) - 1;
      const bool is_full = 2 * row.filled() > fullest || follows_index;
      return row.filled() > 0 && is_full &&
             (row.cells.size() == width ||
              (width > 2 && row.cells.size() + 1 == width && !row.cells[0].starts_with('#')));
    };
    header = std::ranges::find_if(rows, is_header) - rows.begin();
    // Of two rows of words with a blank one between, the first is a title.
    const auto is_words = [&](std::size_t i) {
      return is_header(rows[i]) && std::ranges::none_of(rows[i].cells, is_numeral);
    };
    if (header + 1 < rows.size() && rows[header].cells.size() != width && is_words(header + 1))
      ++header;
    if (header + 3 < rows.size() && rows[header + 1].filled() == 0 && is_words(header + 2) &&
        rows[header + 3].filled() > 0 && !is_words(header + 3))
      header += 2;
  }

  /// Higher for the likelier delimiter. A comma is the last choice, as it is in decimals and prose.
  auto rank() const {
    const bool parts = width > 1 && header < rows.size();
    const bool is_first =
        parts && std::ranges::all_of(std::span(rows).first(header),
                                     [](const Row& row) { return row.filled() == 0; });
    return std::tuple(parts && 2 * agreeing > written, parts ? agreeing : 0, is_first,
                      parts && delimiter != ',');
  }

  /// Whether the header has a number over every column of numbers, as a row of data would.
  bool header_looks_like_data() const {
    const auto& names = rows[header].cells;
    int numeric = 0;
    bool counts_up = true;  // As pandas names columns that have no names.
    for (std::size_t i = 0; i < names.size(); ++i) {
      counts_up &= names[i].empty() ||
                   (i == 0 || names[i - 1].empty()
                        ? names[i] == "0"
                        : whole_number(names[i]) == whole_number(names[i - 1]).value_or(-2) + 1);
      const auto below = std::ranges::count_if(
          std::span(rows).subspan(header + 1),
          [&](const Row& row) { return i < row.cells.size() && is_numeral(row.cells[i]); });
      if (2 * below < written - 1 || below == 0 || names[i].empty()) continue;
      if (!is_numeral(names[i]) && !means_missing(names[i])) return false;
      ++numeric;
    }
    return numeric > 0 && !counts_up;
  }
};

/// One with no name gets its number, and one that comes again a suffix, as in pandas.
std::vector<std::string> distinct_names(std::vector<std::string> names) {
  std::set<std::string> taken;
  std::map<std::string, int> repeats;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string own = names[i].empty() ? std::format("column{}", i + 1) : names[i];
    for (names[i] = own; !taken.insert(names[i]).second;)
      names[i] = std::format("{}.{}", own, ++repeats[own]);
  }
  return names;
}

}  // namespace

std::string_view plain_cell(std::string_view cell, bool is_quoted) {
  if (is_quoted) return cell;
  constexpr std::string_view hard_space = "\u00a0";
  cell = trimmed(cell);
  while (cell.starts_with(hard_space)) cell = trimmed(cell.substr(hard_space.size()));
  while (cell.ends_with(hard_space))
    cell = trimmed(cell.substr(0, cell.size() - hard_space.size()));
  // After a delimiter and a space, the parser takes quotes for text.
  return cell.size() > 1 && cell.front() == '"' && cell.find('"', 1) == cell.size() - 1
             ? cell.substr(1, cell.size() - 2)
             : cell;
}

CsvLayout CsvLayout::of(std::string_view text, const std::string& origin,
                        const OpenOptions& options) {
  const auto given_row = options.table.header_row;
  if (given_row.value_or(0) < 0)
    fail("the header's row is {}, and cannot be negative", given_row.value_or(0));
  const std::string delimiters =
      options.table.delimiter != 0 ? std::string{options.table.delimiter} : ",\t;|";
  std::vector<CsvHead> heads;
  for (const char delimiter : delimiters) {
    CsvHead& head =
        heads.emplace_back(text, delimiter, std::max(given_row.value_or(0) - 1, 0), origin);
    if (!given_row) head.find_header();
  }
  const CsvHead* head = &*std::ranges::max_element(heads, {}, &CsvHead::rank);
  // One column with decimal commas, or with prose, under a name that has none.
  const CsvHead& single = heads.back();
  if (head->delimiter == ',' && single.width == 1 && single.header < head->header &&
      head->header < head->rows.size() &&
      std::ranges::any_of(head->rows[head->header].cells, is_numeral)) {
    head = &single;
  }
  if (head->header >= head->rows.size() || head->written == 0) {
    fail("{} has no rows{}", origin,
         trimmed(text).empty() || given_row
             ? ""
             : " that can be read; is a quote left open, or are there more than 100,000 columns?");
  }
  if (given_row == 0)
    return {head->delimiter, distinct_names(std::vector<std::string>(head->width)), {}, 0, 1};
  if (!given_row && head->header_looks_like_data()) {
    fail(
        "{}, row {} has numbers where names are expected; give the row that has the names, as with "
        "--header-row {}, or --header-row 0 if none has; a header of several rows is unsupported",
        origin, head->header + 1, head->header + 1);
  }
  const auto& [cells, end] = head->rows[head->header];
  const auto titles = std::ranges::count_if(std::span(head->rows).first(head->header),
                                            [](const auto& row) { return row.filled() > 0; });
  if (!given_row && titles > 0)
    options.tell(std::format("{}: the header is row {}, and what is above it was left out", origin,
                             head->header + 1));
  auto names = cells;
  if (names.size() + 1 == head->width) {
    // Each row ends in a delimiter, or starts with its name as R writes it.
    const bool has_tails =
        std::ranges::all_of(std::span(head->rows).subspan(head->header + 1),
                            [](const auto& row) { return row.cells.back().empty(); });
    names.emplace(has_tails ? names.end() : names.begin());
  }
  return {head->delimiter, distinct_names(names), names, end,
          static_cast<std::int64_t>(head->header) + 2};
}

}  // namespace stoker
