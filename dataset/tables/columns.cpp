#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <set>

namespace stoker {
namespace {

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t most_shown = 40;
  return listed(std::span(names).first(std::min(names.size(), most_shown))) +
         (names.size() > most_shown ? " and more" : "");
}

}  // namespace

std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key,
                [](char c) { return c == ' ' || c == '_' || c == '-' || c == '\n' || c == '\r'; });
  return key;
}

std::optional<std::size_t> match_column(const std::vector<std::string>& names,
                                        std::string_view wanted) {
  if (const auto exact = std::ranges::find(names, wanted); exact != names.end())
    return exact - names.begin();
  const std::string key = column_key(wanted);
  if (std::ranges::count(names, key, column_key) != 1) return std::nullopt;
  return std::ranges::find(names, key, column_key) - names.begin();
}

std::size_t find_column(const std::vector<std::string>& names, std::string_view wanted,
                        const std::string& origin) {
  if (const auto found = match_column(names, wanted)) return *found;
  fail("{} has no column '{}'; it has: {}", origin, wanted, some_of(names));
}

std::vector<std::string> names_of(const std::vector<Field>& fields) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  return names;
}

std::vector<std::size_t> choose_columns(const std::vector<OfferedColumn>& offered,
                                        const Opening& opening) {
  const TableOptions& options = opening.options.table;
  const std::string origin = opening.name();
  if (offered.size() > most_columns)
    fail("{} has {} columns, and the limit is {}", origin, offered.size(), most_columns);
  std::vector<std::string> names(offered.size());
  std::ranges::transform(offered, names.begin(), &OfferedColumn::name);

  std::vector<bool> is_named(offered.size());
  for (const auto& [field, column] : options.columns)
    is_named[find_column(names, column, origin)] = true;
  // A split with no labels may be opened as the training split was.
  if (const auto label = match_column(names, options.label); label && !options.label.empty())
    is_named[*label] = true;
  std::vector<bool> is_dropped(offered.size());
  for (const auto& name : options.drop) is_dropped[find_column(names, name, origin)] = true;

  std::vector<std::size_t> chosen;
  std::vector<std::string> unheld;
  std::set<std::string_view> taken;
  for (std::size_t i = 0; i < offered.size(); ++i) {
    const auto& [name, type, is_on_request] = offered[i];
    if (is_dropped[i] || (!is_named[i] && (is_on_request || !options.columns.empty()))) continue;
    if (!type.empty() && is_named[i])
      fail("{}: the column '{}' has the unsupported type: {}", origin, name, type);
    if (!taken.insert(name).second) fail("{} has two columns named '{}'", origin, name);
    type.empty() ? chosen.push_back(i) : unheld.push_back(std::format("{} ({})", name, type));
  }
  const bool has_nothing = chosen.empty() && !opening.has_other_fields;
  if (has_nothing && unheld.empty()) fail("{} has no columns to read", origin);
  if (has_nothing) fail("{} has only columns of unsupported types: {}", origin, some_of(unheld));
  if (!unheld.empty())
    opening.options.tell(
        std::format("{}: left out the columns of unsupported types: {}", origin, some_of(unheld)));
  return chosen;
}

}  // namespace stoker
