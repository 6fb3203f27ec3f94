#pragma once

#include <map>
#include <string>
#include <vector>

namespace stoker {

/// Gives classes their numbers.
class ClassNumbers {
 public:
  /// In the order of `given`. If that is empty, `found` is sorted: by value if all are whole
  /// numbers, and else by their bytes. `found_in` says where they are from, for errors.
  ClassNumbers(std::vector<std::string> given, std::vector<std::string> found,
               std::string found_in);

  const std::vector<std::string>& names() const { return names_; }
  /// Throws, naming `place`, if it is not one of them.
  std::int32_t of(const std::string& name, const std::string& place) const;

 private:
  std::vector<std::string> names_;
  std::string origin_;
  std::map<std::string, std::int32_t> numbers_;
};

/// Labels that are numbers go up to this.
inline constexpr std::int64_t most_classes = 1'000'000;

}  // namespace stoker
