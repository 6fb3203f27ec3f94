#include "config.h"

#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/known.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>

#include <toml++/toml.h>

#include <charconv>
#include <format>
#include <set>
#include <sstream>

namespace stoker::cli {
namespace {

namespace fs = std::filesystem;

const std::set<std::string> path_settings{"classes", "data", "disk-cache-dir",
                                          "model",   "val",  "weights"};

/// `value` as seen from anywhere, if it names files in `folder`.
std::string anchored(const std::string& name, const std::string& value, const fs::path& folder) {
  const bool is_no_path =
      name == "model" ? !lower_case(value).ends_with(".toml")
                      : name != "weights" &&
                            std::ranges::count(known_datasets(), value, &KnownDataset::name) > 0;
  if (!path_settings.contains(name) || is_no_path || value.empty() || is_remote(value))
    return value;
  const auto pattern = value.find_first_of("*?[{");
  const fs::path fixed = pattern == std::string::npos
                             ? fs::path(value)
                             : fs::path(value.substr(0, pattern)).parent_path();
  std::error_code absent;
  if (!exists(absolute(folder / fixed / "", absent).parent_path(), absent)) return value;
  const fs::path path = weakly_canonical(folder, absent) / value;
  return path.has_filename() ? path : path.parent_path();
}

std::string spelled(const toml::node& node) {
  if (const auto* list = node.as_array()) {
    std::string text;
    for (const auto& item : *list) text += (text.empty() ? "" : ",") + spelled(item);
    return text;
  }
  if (node.is_boolean()) return node.value_or(false) ? "true" : "false";
  if (node.is_integer()) return std::to_string(node.value_or(std::int64_t{}));
  if (node.is_floating_point()) return plain_number(node.value_or(0.0));
  if (!node.is_string())
    fail("line {}: a setting is text, a number, true, false or a list", node.source().begin.line);
  return node.value_or("");
}

}  // namespace

Config Config::of(const Flags& flags) {
  Config config{flags.values()};
  config.values["data"] = flags.operand(0);
  for (const char* name : {"config", "json", "out", "overwrite", "resume"})
    config.values.erase(name);
  for (auto& [name, value] : config.values) value = without_credentials(anchored(name, value, "."));
  return config;
}

Config Config::read(const fs::path& file, const Flags& flags) {
  const std::string text = decoded_text(read_file(file), "UTF-8", file);
  Config config;
  try {
    for (const auto& [key, node] : toml::parse(text)) {
      std::string name(key.str());
      std::ranges::replace(name, '_', '-');
      const auto line = node.source().begin.line;
      if (name != "data" && (!flags.fallback(name) || name == "config"))
        fail("line {}: '{}' is no flag of train", line, key.str());
      if (flags.is_switch(name) && !node.is_boolean())
        fail("line {}: '{}' must be true or false", line, key.str());
      if (name == "shuffle" && !node.value_or(true)) config.values["no-shuffle"] = "true";
      config.values[name] = anchored(name, spelled(node), absolute(file).parent_path());
    }
    if (config.values.contains("epochs") && config.values.contains("steps"))
      fail("give epochs or steps, not both");
  } catch (const toml::parse_error& error) {
    throw UsageError(std::format("{}: line {}: {}", file.string(), error.source().begin.line,
                                 error.description()));
  } catch (const Error& error) {
    throw UsageError(file.string() + ": " + error.what());
  }
  return config;
}

void Config::fill_in(Flags& flags) const {
  for (const auto& [name, value] : values) flags.adopt(name, value);
}

std::string Config::text() const {
  std::ostringstream text;
  text << first_line;
  for (const auto& [name, value] : values) {
    double number = NAN;
    std::from_chars(value.data(), value.data() + value.size(), number);
    const bool is_bare =
        value == "true" || (std::isfinite(number) && plain_number(number) == value);
    text << name << " = ";
    is_bare ? text << value
            : text << toml::toml_formatter(toml::value(value),
                                           toml::format_flags::allow_unicode_strings);
    text << '\n';
  }
  return text.str();
}

}  // namespace stoker::cli
