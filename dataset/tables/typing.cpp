#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/dataset/tables/typed_columns.h>
#include <stoker/dataset/tables/typing.h>
#include <stoker/device/internal/fail.h>

#include <bit>
#include <cmath>
#include <format>
#include <set>

namespace stoker {
namespace {

using Known = CellColumn::Known;

/// Cells of one sort, and the first of them.
struct Tally {
  std::int64_t count = 0;
  std::int64_t first = 0;

  void add(std::int64_t row) { first = count++ == 0 ? row : first; }
};

/// What one column says about the decimal mark: cells that are numbers with only one of them, and
/// cells such as 1.234 that are with both.
struct Marks {
  std::int64_t only_point = 0;
  std::int64_t only_comma = 0;
  Tally open_point;
  Tally open_comma;
};

class ColumnTyper {
 public:
  ColumnTyper(CellColumn& column, const CellTable& table, const TableOptions& options)
      : column_(column), table_(table), options_(options), rows_(column.cells.size()) {}

  /// All nothing for a column that is mostly words.
  Marks marks() const {
    Marks marks;
    const std::string_view all = column_.cells.characters();
    if (is_settled() || (!all.contains('.') && !all.contains(','))) return marks;
    constexpr std::int64_t convincing = 100;
    const bool has_commas = all.contains(',');
    std::int64_t words = 0;
    for (std::int64_t row = 0; row < rows_ && 2 * words <= rows_; ++row) {
      if (!has_commas && marks.only_point >= convincing) return {.only_point = rows_};
      const auto text = cell(row);
      const bool has_comma = text.contains(',');
      const bool has_point = text.contains('.');
      const bool with_point = read_number(text, '.').has_value();
      const auto may_group = [&] { return text.size() - text.rfind('.') > 3; };
      const bool with_comma = (has_comma || (has_point && may_group())) && read_number(text, ',');
      if (with_point && with_comma) (has_comma ? marks.open_comma : marks.open_point).add(row);
      marks.only_point += with_point && !with_comma && (has_point || has_comma) ? 1 : 0;
      marks.only_comma += with_comma && !with_point ? 1 : 0;
      words += !with_point && !with_comma && !means_missing(text) ? 1 : 0;
    }
    return 2 * words > rows_ ? Marks() : marks;
  }

  /// `all` is the sum over the table's columns.
  TypedColumn type(const Marks& own, const Marks& all) {
    if (!is_settled()) {
      for (const auto& attempt : {&ColumnTyper::as_truths, &ColumnTyper::as_times}) {
        if (auto typed = (this->*attempt)()) return std::move(*typed);
      }
      if (auto typed = as_numbers(decimal_mark(own, all))) return std::move(*typed);
    }
    TypedColumn typed{Field::string(
        column_.name, column_.known == Known::Bytes ? Content::Bytes : Content::Text)};
    if (options_.missing.empty()) typed.strings = std::move(column_.cells);
    for (std::int64_t row = 0; !options_.missing.empty() && row < rows_; ++row)
      typed.strings.push_back(is_listed(column_.cells[row]) ? "" : column_.cells[row]);
    return typed;
  }

  std::string notice;
  std::string date_order;  // If its cells show one.

 private:
  bool is_settled() const { return column_.known == Known::Text || column_.known == Known::Bytes; }
  bool is_listed(std::string_view text) const {
    return std::ranges::count(options_.missing, text) > 0;
  }
  std::string_view cell(std::int64_t row) const {
    const auto text = trimmed(column_.cells[row]);
    return is_listed(text) ? "" : text;
  }
  std::string at(std::int64_t row) const {
    return std::format("{}, column '{}': '{}'", table_.place(row), column_.name,
                       cell(row).substr(0, 60));
  }

  char decimal_mark(const Marks& own, const Marks& all) const {
    if (options_.decimal != 0) return options_.decimal;
    if (options_.usual.has_decimal_commas && all.only_point + all.only_comma == 0) return ',';
    const Marks& witness = own.only_point + own.only_comma > 0 ? own : all;
    const bool has_commas = witness.only_comma > witness.only_point;
    // These would have to be thousands, and these fractions.
    const Tally& groups = has_commas ? own.open_point : own.open_comma;
    const Tally& fractions = has_commas ? own.open_comma : own.open_point;
    const auto support = has_commas ? all.only_comma : all.only_point;
    const bool is_contested = &witness == &all && all.only_point > 0 && all.only_comma > 0;
    if (groups.count > 0 &&
        (is_contested || (&witness == &own ? support < groups.count : support == 0)))
      refuse_open(groups.first);
    if (fractions.count > 0 && (is_contested || (support == 0 && table_.suggests_decimal_commas)))
      refuse_open(fractions.first);
    return has_commas ? ',' : '.';
  }

  [[noreturn]] void refuse_open(std::int64_t row) const {
    fail(
        "{} may have a decimal mark or a thousands separator; give --decimal point or --decimal "
        "comma",
        at(row));
  }

  struct Reading {
    std::int64_t read = 0;
    Tally gaps;
    Tally strays;
  };

  /// `read(row, text)` says whether the cell is of the kind. It gives up once half are not.
  template <class Read>
  Reading read_all(const Read& read) const {
    Reading reading;
    for (std::int64_t row = 0; row < rows_ && 2 * reading.strays.count <= rows_; ++row) {
      const auto text = cell(row);
      if (!text.empty() && read(row, text)) {
        ++reading.read;
      } else {
        (means_missing(text) ? reading.gaps : reading.strays).add(row);
      }
    }
    return reading;
  }

  /// Whether most of its first values are of the kind, which spares trying the rest.
  template <class Read>
  bool starts_as(const Read& read) const {
    int seen = 0;
    int fitting = 0;
    for (std::int64_t row = 0; row < rows_ && seen < 32; ++row) {
      if (means_missing(cell(row))) continue;
      ++seen;
      fitting += read(cell(row)) ? 1 : 0;
    }
    return 2 * fitting > seen;
  }

  /// Whether the column is of the kind. Throws if it is but for slips.
  bool accepts(const Reading& reading, std::string_view kind, bool are_slips = false) {
    const auto& [count, first] = reading.strays;
    if (count == 0 || reading.read <= count) return count == 0;
    if (are_slips || (reading.read >= 3 && count <= std::max(reading.read / 20, 1L))) {
      fail(
          "{} is no {}, and {} of the column's {} values are; mend it, give --missing with that "
          "word, or read the column with --text '{}'{}",
          at(first), kind, reading.read, reading.read + count, column_.name,
          first < 3 ? "; a header of several rows is unsupported, and needs --header-row" : "");
    }
    notice =
        std::format("{} and {} more are no {}, so the column is text", at(first), count - 1, kind);
    return false;
  }

  std::optional<TypedColumn> as_truths() {
    const auto read = [&](std::string_view text) {
      return column_.known == Known::Truth && (text == "0" || text == "1")
                 ? std::optional(text == "1")
                 : read_truth(text);
    };
    if (!starts_as(read)) return std::nullopt;
    std::vector<std::optional<bool>> truths(rows_);
    const Reading reading =
        read_all([&](auto row, auto text) { return (truths[row] = read(text)).has_value(); });
    if (!accepts(reading, "true or false")) return std::nullopt;
    TypedColumn typed{{column_.name, reading.gaps.count > 0 ? DType::Float64 : DType::Bool},
                      std::vector<std::int64_t>(rows_)};
    std::ranges::transform(truths, typed.values.begin(), [&](std::optional<bool> truth) {
      return reading.gaps.count > 0
                 ? std::bit_cast<std::int64_t>(truth ? static_cast<double>(*truth) : double{NAN})
                 : std::int64_t{truth == true};
    });
    return typed;
  }

  std::optional<TypedColumn> as_times() {
    if (!starts_as([](auto text) { return read_time(text, true) || read_time(text, false); }))
      return std::nullopt;
    const auto attempt = [&](bool day_first) {
      std::vector<std::int64_t> times(rows_, INT64_MIN);
      const Reading reading = read_all([&](auto row, auto text) {
        return (times[row] = read_time(text, day_first).value_or(INT64_MIN)) != INT64_MIN;
      });
      return std::pair(reading, std::move(times));
    };
    auto chosen = attempt(options_.date_order != "mdy");
    if (options_.date_order.empty()) {
      auto other = attempt(false);
      const auto differs =
          std::ranges::mismatch(chosen.second, other.second).in1 - chosen.second.begin();
      const bool is_open = other.first.read == chosen.first.read;
      if (differs < rows_)
        date_order = is_open                                ? options_.usual.date_order
                     : other.first.read > chosen.first.read ? "mdy"
                                                            : "dmy";
      if (differs < rows_ && date_order.empty()) {
        fail(
            "{} may start with the day or with the month; give --date-order dmy or --date-order "
            "mdy",
            at(differs));
      }
      if (date_order == "mdy") chosen = std::move(other);
    }
    if (!accepts(chosen.first, "date")) return std::nullopt;
    return TypedColumn{{column_.name, DType::Int64, {}, Content::Microseconds},
                       std::move(chosen.second)};
  }

  std::optional<TypedColumn> as_numbers(char decimal) {
    constexpr double exact_below = 0x1p53;
    std::vector<std::int64_t> wholes(rows_);
    std::vector<std::int64_t> reals(rows_, std::bit_cast<std::int64_t>(double{NAN}));
    bool has_fractions = column_.known == Known::Real;
    bool has_codes = false;
    bool has_long = false;
    const Reading reading = read_all([&](auto row, auto text) {
      const auto number = read_number(text, decimal);
      if (!number || std::isnan(number->value)) return false;
      reals[row] = std::bit_cast<std::int64_t>(number->value);
      wholes[row] = number->whole.value_or(0);
      has_fractions |= !number->whole && !number->is_code;
      has_codes |= number->is_code;
      has_long |= std::abs(number->value) > exact_below;
      return true;
    });
    const bool has_gaps = reading.gaps.count > 0;
    if (!has_fractions && (has_codes || (has_long && has_gaps))) return std::nullopt;
    if (reading.read == 0 && !trimmed(column_.cells.characters()).empty()) return std::nullopt;
    if (!accepts(reading, "number",
                 reading.read > reading.strays.count && has_slips(reading, decimal)))
      return std::nullopt;
    if (has_fractions || has_gaps)
      return TypedColumn{{column_.name, DType::Float64}, std::move(reals)};
    return TypedColumn{{column_.name, DType::Int64}, std::move(wholes)};
  }

  /// However many they are: numbers with the other mark, or a word or two among many measurements.
  bool has_slips(const Reading& reading, char decimal) const {
    constexpr std::size_t many = 20;
    if (reading.strays.count == 0) return false;
    if (read_number(cell(reading.strays.first), decimal == '.' ? ',' : '.')) return true;
    std::set<std::string_view> numbers;
    std::set<std::string_view> words;
    for (std::int64_t row = 0; row < rows_; ++row) {
      auto& sort = read_number(cell(row), decimal) ? numbers : words;
      if (sort.size() <= many && !means_missing(cell(row))) sort.insert(cell(row));
    }
    return words.size() <= 2 && numbers.size() > many;
  }

  CellColumn& column_;
  const CellTable& table_;
  const TableOptions& options_;
  std::int64_t rows_;
};

}  // namespace

Dataset typed_table(CellTable table, const OpenOptions& options) {
  const TableOptions& spelling = options.table;
  if (spelling.decimal != 0 && spelling.decimal != '.' && spelling.decimal != ',')
    fail("the decimal mark must be a point or a comma");
  if (!spelling.date_order.empty() && spelling.date_order != "dmy" &&
      spelling.date_order != "mdy") {
    fail("the date order is '{}', and must be dmy or mdy", spelling.date_order);
  }
  std::set<std::string> text_keys;
  for (const auto& name : spelling.text) text_keys.insert(column_key(name));
  std::vector<ColumnTyper> typers;
  for (CellColumn& column : table.columns) {
    if (column.known != Known::Bytes && text_keys.contains(column_key(column.name)))
      column.known = Known::Text;
    typers.emplace_back(column, table, spelling);
  }
  const auto marks = in_parallel(typers, [&](const ColumnTyper& typer) {
    return spelling.decimal != 0 ? Marks() : typer.marks();
  });
  Marks all;
  for (const Marks& own : marks) {
    all.only_point += own.only_point;
    all.only_comma += own.only_comma;
  }
  Schema schema{.size = table.columns[0].cells.size(),
                .spelling = {spelling.decimal == ',' || all.only_comma > all.only_point,
                             spelling.date_order}};
  std::vector<TypedColumn> columns(typers.size());
  for_each_in_parallel(std::ssize(typers), [&](std::int64_t i) {
    columns[i] = typers[i].type(marks[i], all);
    const NameList spent = std::move(table.columns[i].cells);
  });
  for (std::size_t i = 0; i < columns.size(); ++i) {
    schema.fields.push_back(columns[i].field);
    if (!typers[i].date_order.empty()) schema.spelling.date_order = typers[i].date_order;
    if (!typers[i].notice.empty()) options.tell(typers[i].notice);
  }
  return from_typed_columns(std::move(schema), std::move(columns));
}

}  // namespace stoker
