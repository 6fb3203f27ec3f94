#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <span>

namespace stoker {

ClassNumbers::ClassNumbers(std::vector<std::string> given, std::vector<std::string> found,
                           std::string found_in)
    : names_(std::move(given)), origin_("the known classes") {
  if (names_.empty()) {
    names_ = std::move(found);
    origin_ = "the classes of " + std::move(found_in);
    std::ranges::sort(names_);
    if (std::ranges::all_of(names_,
                            [](const auto& name) { return whole_number(name).has_value(); })) {
      std::ranges::stable_sort(names_, {}, whole_number);
    }
  }
  for (const auto& name : names_) {
    if (!numbers_.emplace(name, numbers_.size()).second) {
      fail("the class '{}' is given twice", name);
    }
  }
}

std::int32_t ClassNumbers::of(const std::string& name, const std::string& place) const {
  constexpr std::size_t most_shown = 12;
  const auto found = numbers_.find(name);
  if (found == numbers_.end()) {
    fail("{} has the class '{}', which is not among {}: {}{}", place, name, origin_,
         listed(std::span(names_).first(std::min(names_.size(), most_shown))),
         names_.size() > most_shown ? " and more" : "");
  }
  return found->second;
}

}  // namespace stoker
