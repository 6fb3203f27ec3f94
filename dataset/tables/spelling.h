#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// Values as people and spreadsheets write them. The text has no space around it.
namespace stoker {

struct SpelledNumber {
  double value = 0;
  std::optional<std::int64_t> whole = std::nullopt;  // If it has no fraction or exponent, and fits.
  bool is_code = false;  // Digits that a number would not keep, such as 08123.
};

/// With this decimal mark, and perhaps a sign, grouped thousands, a currency or a percent sign.
std::optional<SpelledNumber> read_number(std::string_view text, char decimal = '.');

std::optional<bool> read_truth(std::string_view text);

/// Microseconds since 1970, of a date with or without a time. One with no zone counts as UTC.
/// `day_first` is for dates such as 01/02/2024.
std::optional<std::int64_t> read_time(std::string_view text, bool day_first);

/// Whether it is empty, or a word for no value such as NA, null or ?.
bool means_missing(std::string_view text);

}  // namespace stoker
