#include <stoker/dataset/internal/normalizer.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/transform.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace stoker {
namespace {

using Arguments = std::vector<float>;

Transform make_normalize(const Arguments& arguments) {
  const auto middle = arguments.begin() + std::ssize(arguments) / 2;
  Normalize normalize{{arguments.begin(), middle}, {middle, arguments.end()}};
  check_statistics(normalize);
  return normalize;
}

Arguments arguments_of(const Normalize& normalize) {
  Arguments arguments = normalize.mean;
  arguments.insert(arguments.end(), normalize.deviation.begin(), normalize.deviation.end());
  return arguments;
}

struct Spelling {
  std::string_view name;
  Transform (*make)(const Arguments&);
};

/// In the order of `Transform`'s alternatives.
constexpr std::array<Spelling, std::variant_size_v<Transform>> spellings{{
    {"normalize", make_normalize},
}};

Arguments parse_arguments(const std::string& item, std::string_view text) {
  Arguments arguments;
  for (const auto& number : split_trimmed(text, ':')) {
    const char* end = number.data() + number.size();
    const auto [stop, error] = std::from_chars(number.data(), end, arguments.emplace_back());
    if (error != std::errc() || stop != end) {
      fail("in the transform '{}', '{}' is not a number", item, number);
    }
  }
  return arguments;
}

}  // namespace

Transforms parse_transforms(std::string_view text) {
  Transforms transforms;
  for (const auto& item : split_trimmed(text, ',')) {
    if (item.empty()) continue;
    const auto name = split_trimmed(item, '=').front();
    const auto* spelling = std::ranges::find(spellings, name, &Spelling::name);
    if (spelling == spellings.end()) {
      fail("unknown transform '{}'; the transforms are: {} (with ':' between arguments)", name,
           listed(spellings, [](const Spelling& s) { return s.name; }));
    }
    const auto equals = item.find('=');
    transforms.push_back(spelling->make(equals == std::string::npos
                                            ? Arguments()
                                            : parse_arguments(item, item.substr(equals + 1))));
  }
  return transforms;
}

std::string to_string(const Transforms& transforms) {
  std::string text;
  for (const auto& transform : transforms) {
    if (!text.empty()) text += ',';
    text += spellings.at(transform.index()).name;
    char before = '=';
    for (const float value : std::visit([](const auto& t) { return arguments_of(t); }, transform)) {
      text += fmt::format("{}{}", std::exchange(before, ':'), value);
    }
  }
  return text;
}

}  // namespace stoker
