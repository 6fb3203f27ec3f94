#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/meaning.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>

#include <cmath>
#include <format>
#include <numeric>
#include <set>

namespace stoker {
namespace {

using Kind = ColumnEncoding::Kind;

/// Welford's, which loses nothing to a large mean.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;

  void add(double value) {
    if (!std::isfinite(value)) return;
    const double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  double scale() const { return squares > 0 ? std::sqrt(squares / count) : 1; }
};

/// What the training rows say of one column.
class ColumnStudy {
 public:
  /// `asked` is what the user says it is, and `text_kind` what its text seems to be.
  ColumnStudy(ColumnMeaning meaning, std::optional<Kind> asked, Kind text_kind)
      : meaning_(std::move(meaning)), is_asked_(asked.has_value()) {
    const Field& field = meaning_.field();
    const bool has_names = is_string(field.content) || meaning_.has_names();
    encoding_ = {field.name,
                 is_time(field.content) && asked != Kind::Category
                     ? Kind::Time
                     : asked.value_or(has_names ? text_kind : Kind::Number),
                 is_string(field.content)};
    if (field.content == Content::List || field.content == Content::Bytes)
      set_aside(field.content == Content::List ? "lists of several lengths" : "bytes");
    if (asked == Kind::Category && !is_string(field.content) && field.shape.count() != 1)
      fail("{} cannot be a category", field);
    moments_.resize(is_ragged(field.content) ? 1 : field.shape.count());
  }

  const ColumnMeaning& meaning() const { return meaning_; }
  bool is_set_aside() const { return encoding_.kind == Kind::SetAside; }
  void set_aside(const std::string& reason) {
    encoding_ = {.column = encoding_.column, .kind = Kind::SetAside, .remark = reason};
  }

  void add(const CellValue& value) {
    ++rows_;
    if (encoding_.kind == Kind::Category) return add_category(meaning_.category(value));
    if (moments_.size() > 1) {
      for (std::size_t i = 0; i < std::min(moments_.size(), value.numbers.size()); ++i)
        moments_[i].add(value.numbers[i]);
      encoding_.gaps +=
          std::ranges::all_of(value.numbers, [](double number) { return std::isfinite(number); })
              ? 0
              : 1;
      return;
    }
    const double number = meaning_.quantity(value, encoding_.kind == Kind::Time);
    moments_[0].add(number);
    encoding_.gaps += std::isnan(number) ? 1 : 0;
    are_whole_ &= number == std::floor(number);
    if (are_whole_ && !has_many()) ++counts_[number_name(number)];
  }

  /// With no `may_set_aside`, only a column with nothing to say is.
  ColumnEncoding conclude(bool may_set_aside) {
    if (encoding_.kind == Kind::Category) conclude_categories(may_set_aside && !is_asked_);
    if (encoding_.kind == Kind::Category || is_set_aside()) return encoding_;
    for (const Moments& moments : moments_) {
      if (!std::isfinite(moments.squares))
        fail("the column '{}' has numbers too large to be standardised", encoding_.column);
      encoding_.means.push_back(moments.mean);
      encoding_.scales.push_back(moments.scale());
    }
    if (moments_.size() == 1 && moments_[0].count == 0) {
      set_aside("it is empty");
    } else if (encoding_.gaps == 0 && std::ranges::none_of(moments_, [](const Moments& moments) {
                 return moments.squares > 0;
               })) {
      set_aside("it is constant");
    } else if (may_set_aside && !is_asked_ && encoding_.kind == Kind::Number &&
               moments_.size() == 1 && counts_rows()) {
      set_aside("it looks like an id; --numeric keeps it");
    }
    return encoding_;
  }

 private:
  static constexpr std::size_t most_counted = 20'000;
  bool has_many() const { return counts_.size() >= most_counted; }

  void add_category(const std::string& name) {
    constexpr std::size_t longest = 1000;
    if (name.size() <= longest && (!has_many() || counts_.contains(name))) {
      ++counts_[name];
    } else {
      ++uncounted_;
    }
  }

  bool is_named_as_id() const {
    const std::string& name = encoding_.column;
    const std::string key = column_key(name);
    const std::string end =
        lower_case(name).substr(name.size() - std::min<std::size_t>(name.size(), 3));
    return key == "id" || key == "index" || key == "rowid" || key == "column1" ||
           key.starts_with("unnamed:") || name.ends_with("Id") || name.ends_with("ID") ||
           end == "_id" || end == " id";
  }

  /// Whole numbers that are named as an id and mostly differ, or that all differ and leave few out.
  bool counts_rows() const {
    constexpr std::int64_t enough = 50;
    const bool all_differ =
        std::ranges::all_of(counts_, [](const auto& entry) { return entry.second == 1; });
    const bool is_dense =
        moments_[0].highest - moments_[0].lowest < 1.5 * static_cast<double>(rows_);
    return are_whole_ && (is_named_as_id() ? has_many() || 2 * std::ssize(counts_) > rows_
                                           : all_differ && is_dense && rows_ >= enough);
  }

  void conclude_categories(bool may_set_aside) {
    constexpr std::size_t most_kept = 200;
    // A word such as NA is a gap, unless the column has empty cells for those.
    const bool has_empty = counts_.contains("");
    std::erase_if(counts_, [&](const auto& entry) {
      const bool is_gap = entry.first.empty() || (!has_empty && means_missing(entry.first));
      encoding_.gaps += is_gap ? entry.second : 0;
      return is_gap;
    });
    const auto distinct = std::ssize(counts_) + uncounted_;
    if (may_set_aside && 2 * distinct > rows_ - encoding_.gaps &&
        (distinct > 20 || (distinct == rows_ && distinct > 5))) {
      return set_aside("it looks like an id or free text; --categorical or --numeric keeps it");
    }
    if (counts_.size() + (encoding_.gaps > 0 ? 1 : 0) < 2)
      return set_aside(counts_.empty() ? "it is empty" : "it is constant");
    std::vector<std::pair<std::string, std::int64_t>> ranked(counts_.begin(), counts_.end());
    std::ranges::sort(ranked, [](const auto& a, const auto& b) {
      return std::tie(b.second, a.first) < std::tie(a.second, b.first);
    });
    if (ranked.size() > most_kept)
      encoding_.remark =
          std::format("the commonest of {}{}", has_many() ? "over " : "", ranked.size());
    for (const auto& [name, count] : std::span(ranked).first(std::min(ranked.size(), most_kept)))
      encoding_.categories.push_back(name);
    std::ranges::sort(encoding_.categories);
  }

  ColumnMeaning meaning_;
  bool is_asked_;
  ColumnEncoding encoding_;
  std::vector<Moments> moments_;
  std::unordered_map<std::string, std::int64_t> counts_;
  std::int64_t uncounted_ = 0;
  std::int64_t rows_ = 0;
  bool are_whole_ = true;
};

/// Formats with types often hold numbers and dates as text. A stray word among those is then an
/// error.
Kind kind_of_text(const Dataset& table, std::size_t field) {
  constexpr std::size_t least_distinct = 10;
  std::int64_t values = 0;
  std::int64_t numbers = 0;
  std::int64_t times = 0;
  std::set<std::string> distinct;
  scan_cells(
      table, {field},
      [&](auto, auto, const CellValue& value) {
        if (means_missing(value.text)) return;
        ++values;
        const auto number = read_number(value.text);
        numbers += number && !number->is_code ? 1 : 0;
        times += read_time(value.text, true) || read_time(value.text, false) ? 1 : 0;
        if (distinct.size() < least_distinct) distinct.emplace(value.text);
      },
      1000);
  if (distinct.size() < least_distinct) return Kind::Category;
  return 20 * numbers >= 19 * values ? Kind::Number
         : 20 * times >= 19 * values ? Kind::Time
                                     : Kind::Category;
}

std::vector<ColumnStudy> plan_studies(const Dataset& table, std::size_t target,
                                      const EncodingOptions& options) {
  const auto names = names_of(table.fields());
  std::vector<std::optional<Kind>> asked(names.size());
  for (const auto& name : options.numeric)
    asked[find_column(names, name, "the table")] = Kind::Number;
  for (const auto& name : options.categorical)
    asked[find_column(names, name, "the table")] = Kind::Category;
  const auto group =
      options.group.empty() ? target : find_column(names, options.group, "the table");
  std::vector<ColumnStudy> studies;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i == target) continue;
    const bool may_spell =
        table.fields()[i].content == Content::Text && !match_column(options.text, names[i]);
    ColumnStudy& study = studies.emplace_back(ColumnMeaning(table, names[i]), asked[i],
                                              may_spell ? kind_of_text(table, i) : Kind::Category);
    if (i == group) study.set_aside("it names the groups");
  }
  return studies;
}

}  // namespace

TableEncoding TableEncoding::fit(const Dataset& training, TableTarget target,
                                 const EncodingOptions& options) {
  const ColumnMeaning outcome(training, target.column);
  auto studies = plan_studies(training, outcome.number(), options);
  std::vector<std::size_t> fields{outcome.number()};
  std::vector<ColumnStudy*> by_slot{nullptr};
  for (ColumnStudy& study : studies) {
    if (study.is_set_aside()) continue;
    fields.push_back(study.meaning().number());
    by_slot.push_back(&study);
  }
  Moments outcomes;
  scan_cells(training, fields, [&](std::size_t slot, auto, const CellValue& value) {
    if (slot > 0) return by_slot[slot]->add(value);
    if (target.classes.empty()) outcomes.add(outcome.quantity(value));
  });
  if (!std::isfinite(outcomes.squares))
    fail("the column '{}' has numbers too large to be standardised", target.column);
  target.mean = outcomes.mean;
  target.scale = outcomes.scale();

  TableEncoding encoding{std::move(target), {}};
  for (ColumnStudy& study : studies) {
    // The only input is what there is to learn from, unless it is text.
    encoding.columns.push_back(
        study.conclude(studies.size() > 1 || is_string(study.meaning().field().content)));
  }
  if (encoding.width() == 0) {
    fail("no column is left to learn from{}{}", studies.empty() ? "" : ": ",
         listed(encoding.columns, [](const auto& column) {
           return std::format("{} ({})", column.column, column.remark);
         }));
  }
  return encoding;
}

}  // namespace stoker
