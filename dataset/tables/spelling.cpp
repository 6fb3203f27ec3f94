#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/spelling.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <clocale>
#include <ctime>

namespace stoker {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take_prefix(std::string_view& text, std::initializer_list<std::string_view> choices) {
  const auto* found =
      std::ranges::find_if(choices, [&](auto choice) { return text.starts_with(choice); });
  if (found != choices.end()) text.remove_prefix(found->size());
  return found != choices.end();
}

bool take_suffix(std::string_view& text, std::initializer_list<std::string_view> choices) {
  const auto* found =
      std::ranges::find_if(choices, [&](auto choice) { return text.ends_with(choice); });
  if (found != choices.end()) text.remove_suffix(found->size());
  return found != choices.end();
}

/// As a program writes it.
std::optional<SpelledNumber> read_plain(std::string_view text) {
  std::int64_t whole = 0;
  const bool may_be_whole = std::ranges::find(text, '.') == text.end();
  const auto as_whole =
      may_be_whole ? std::from_chars(text.begin(), text.end(), whole) : std::from_chars_result{};
  if (may_be_whole && as_whole.ptr == text.end() && as_whole.ec == std::errc()) {
    return SpelledNumber{static_cast<double>(whole), whole, text.size() > 2 && text[0] == '0'};
  }
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (stop != text.end() || error != std::errc()) return std::nullopt;
  return SpelledNumber{value, std::nullopt, as_whole.ptr == text.end()};
}

/// Moves the digits before the decimal mark to `plain`. Groups have three digits, or two in India.
bool take_grouped(std::string_view& text, char decimal, std::string& plain) {
  const bool starts_with_zero = text.starts_with('0');
  for (int group = 0;; ++group) {
    const auto digits = std::ranges::find_if_not(text, is_digit) - text.begin();
    plain += text.substr(0, digits);
    text.remove_prefix(digits);
    if (!take_prefix(text, {decimal == '.' ? "," : ".", " ", "\u00a0", "\u202f", "'", "\u2019"}))
      return group == 0 || digits == 3;
    if (digits < (group == 0 ? 1 : 2) || digits > 3 || starts_with_zero) return false;
  }
}

const char* read_format(const char* text, const char* format, std::tm& parts) {
  static const auto english = newlocale(LC_TIME_MASK, "C", nullptr);
  return strptime_l(text, format, &parts, english);
}

/// What follows a date: nothing, or a time of day and perhaps a zone.
std::optional<std::chrono::microseconds> read_clock(const char* text) {
  using namespace std::chrono;
  if (*text == 0) return 0us;
  std::tm parts{};
  const char* start = text + (*text == 'T' || *text == ',' ? 1 : 0);
  if (*text != ' ' && start == text) return std::nullopt;
  text = read_format(start, " %H:%M:%S", parts);
  if (text == nullptr) text = read_format(start, " %H:%M", parts);
  if (text == nullptr) return std::nullopt;
  microseconds time = minutes(parts.tm_min) + seconds(parts.tm_sec);
  if (*text == '.' || *text == ',') {
    for (auto unit = 100'000us; is_digit(*++text); unit /= 10) time += unit * (*text - '0');
  }
  const std::string rest = lower_case(trimmed(text));
  if (rest == "am" || rest == "pm")
    return time + hours(parts.tm_hour % 12 + (rest == "pm" ? 12 : 0));
  const char* end =
      rest.empty() || rest == "utc" || rest == "gmt" ? "" : read_format(text, " %z", parts);
  if (end == nullptr || *end != 0) return std::nullopt;
  return time + hours(parts.tm_hour) - seconds(parts.tm_gmtoff);
}

}  // namespace

std::optional<SpelledNumber> read_number(std::string_view text, char decimal) {
  if (decimal == '.' || !text.contains('.')) {
    if (const auto number = read_plain(text)) return number;
  }
  if (text.size() > 64 || std::ranges::none_of(text, is_digit)) return std::nullopt;
  const std::initializer_list<std::string_view> currencies{"$", "\u20ac", "\u00a3", "\u00a5",
                                                           "\u20b9"};
  const std::initializer_list<std::string_view> spaces{" ", "\u00a0", "\u202f"};
  // Accountants put a negative amount in brackets.
  bool is_negative = text.ends_with(')') && take_prefix(text, {"("}) && take_suffix(text, {")"});
  const auto take_sign = [&] {
    is_negative = is_negative || (!take_prefix(text, {"+"}) && take_prefix(text, {"-", "\u2212"}));
  };
  take_sign();
  if (take_prefix(text, currencies)) {
    take_prefix(text, spaces);
    take_sign();
  }
  const bool is_percent = take_suffix(text, {"%"});
  if (is_percent || take_suffix(text, currencies)) take_suffix(text, spaces);
  std::string plain = is_negative ? "-" : "";
  if (text.starts_with('-') || !take_grouped(text, decimal, plain)) return std::nullopt;
  if (take_prefix(text, {{&decimal, 1}})) plain += '.';
  if (text.contains('.')) return std::nullopt;
  return read_plain(plain.append(text).append(is_percent ? "e-2" : ""));
}

std::optional<bool> read_truth(std::string_view text) {
  const std::string word = lower_case(text.substr(0, 6));
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

std::optional<std::int64_t> read_time(std::string_view text, bool day_first) {
  using namespace std::chrono;
  if (text.size() < 6 || text.size() > 48 || text.contains('\0')) return std::nullopt;
  const std::string terminated(text);
  for (const char* format :
       {"%Y-%m-%d", "%Y/%m/%d", day_first ? "%d/%m/%Y" : "%m/%d/%Y",
        day_first ? "%d/%m/%y" : "%m/%d/%y", day_first ? "%d-%m-%Y" : "%m-%d-%Y", "%d.%m.%Y",
        text.size() >= 8 ? "%d.%m.%y" : "%d.%m.%Y", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
        "%b %d, %Y", "%b %d %Y"}) {
    std::tm parts{};
    const char* rest = read_format(terminated.c_str(), format, parts);
    const year_month_day date(year(parts.tm_year + 1900), month(parts.tm_mon + 1),
                              day(parts.tm_mday));
    if (rest == nullptr || date.year() < year(1000) || !date.ok()) continue;
    if (const auto time = read_clock(rest))
      return (sys_days(date).time_since_epoch() + *time).count();
  }
  return std::nullopt;
}

bool means_missing(std::string_view text) {
  constexpr std::array words{"",     "na",  "n/a",     "n.a.", "nan",    "nat",   "null",
                             "none", "nil", "missing", "#n/a", "#na",    "<na>",  "\\n",
                             "?",    ".",   "-",       "--",   "\u2013", "\u2014"};
  return text.size() < 8 && std::ranges::count(words, lower_case(text)) > 0;
}

}  // namespace stoker
