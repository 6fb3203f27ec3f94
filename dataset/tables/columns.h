#pragma once

#include <stoker/dataset/formats/opening.h>

/// Which of a format's columns become fields.
namespace stoker {

/// What two spellings of a column's name have in common.
std::string column_key(std::string_view name);

/// The one that is spelled so, or else the only one with its key.
std::optional<std::size_t> match_column(const std::vector<std::string>& names,
                                        std::string_view wanted);
/// The same, but it throws, listing the names.
std::size_t find_column(const std::vector<std::string>& names, std::string_view wanted,
                        const std::string& origin);

std::vector<std::string> names_of(const std::vector<Field>& fields);

struct OfferedColumn {
  std::string name;
  std::string unheld = {};     // Its type, if no field can hold that.
  bool is_on_request = false;  // It is left out, unmentioned, unless it is named.
};

/// The numbers of those that the options want, ascending. The user is told of any that cannot be
/// held; it is an error if one of those was named, or if none is left.
std::vector<std::size_t> choose_columns(const std::vector<OfferedColumn>& offered,
                                        const Opening& opening);

inline constexpr std::size_t most_columns = 100'000;

}  // namespace stoker
