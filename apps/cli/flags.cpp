#include "flags.h"

#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <cxxopts.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <map>
#include <print>
#include <set>

namespace stoker::cli {
namespace {

template <class... Args>
[[noreturn]] void refuse(std::format_string<Args...> format, Args&&... args) {
  throw UsageError(std::format(format, std::forward<Args>(args)...));
}

template <class T>
bool parse_whole(const std::string& text, T& value) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && stop == text.data() + text.size();
}

}  // namespace

struct Flags::State {
  std::string command;
  cxxopts::Options options;
  std::vector<std::string> operand_names;
  std::vector<std::string> groups{""};
  std::map<std::string, std::string> fallbacks;  // For each flag that takes a value.
  std::set<std::string> switches;
  std::vector<std::string> operands;
  std::map<std::string, std::string> values;
};

Flags::Flags(const std::string& command, const std::string& summary,
             std::vector<std::string> operands)
    : state_(new State{command, cxxopts::Options("stoker " + command, summary + '\n')}) {
  std::string usage;
  for (const auto& name : operands) usage += name + ' ';
  state_->operand_names = std::move(operands);
  state_->options.custom_help(usage + "[FLAG...]").set_width(100).allow_unrecognised_options();
  add_switch("h,help", "Show this help");
  add_switch("json", "Print one JSON object, and all else to standard error");
}

Flags::~Flags() = default;

void Flags::group(std::string heading) { state_->groups.push_back(std::move(heading)); }

void Flags::add_switch(const std::string& name, const std::string& help) {
  state_->options.add_options(state_->groups.back())(name, help);
  state_->switches.insert("--" + name);
}

void Flags::add(const std::string& name, const std::string& value_name, const std::string& help,
                const std::string& fallback) {
  const auto value = cxxopts::value<std::string>();
  if (!fallback.empty()) value->default_value(fallback);
  state_->options.add_options(state_->groups.back())(name, help, value, value_name);
  state_->fallbacks[name] = fallback;
}

bool Flags::parse(std::span<char*> arguments) {
  auto& s = *state_;
  const auto see_help = std::format("see 'stoker {} --help'", s.command);
  for (const std::string_view argument : arguments) {
    const auto name = argument.substr(0, argument.find('='));
    if (name != argument && s.switches.contains(std::string(name))) {
      refuse("{} takes no value", name);
    }
  }
  cxxopts::ParseResult result;
  try {
    result = s.options.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const cxxopts::exceptions::exception& error) {
    refuse("{}; {}", error.what(), see_help);
  }
  for (const auto& argument : result.arguments()) s.values[argument.key()] = argument.value();
  if (given("help")) {
    std::print("{}", s.options.help(s.groups));
    return false;
  }
  for (const auto& [name, fallback] : s.fallbacks) {
    if (given(name) && (text(name).empty() || (name != "prompt" && text(name).starts_with("--")))) {
      refuse("--{} needs a value; {}", name, see_help);
    }
  }
  for (const auto& argument : result.unmatched()) {
    if (argument.starts_with('-')) refuse("unknown flag {}; {}", argument, see_help);
    if (s.operands.size() == s.operand_names.size()) {
      refuse("unexpected argument '{}'; {}", argument, see_help);
    }
    s.operands.push_back(argument);
  }
  if (s.operands.size() < s.operand_names.size() && s.operand_names[s.operands.size()][0] == '[')
    s.operands.emplace_back();
  if (s.operands.size() < s.operand_names.size()) {
    refuse("{} is missing; {}", s.operand_names[s.operands.size()], see_help);
  }
  return true;
}

const std::string& Flags::operand(std::size_t i) const { return state_->operands.at(i); }

bool Flags::given(const std::string& name) const { return state_->values.contains(name); }

void Flags::adopt(const std::string& name, const std::string& value) {
  const std::string opposite = name == "epochs"          ? "steps"
                               : name == "steps"         ? "epochs"
                               : name.starts_with("no-") ? name.substr(3)
                                                         : "no-" + name;
  if (name == "data") {
    if (operand(0).empty()) state_->operands[0] = value;
  } else if (!given(opposite) && !value.empty() && (!is_switch(name) || value == "true")) {
    state_->values.emplace(name, value);
  }
}

const std::map<std::string, std::string>& Flags::values() const { return state_->values; }

std::optional<std::string> Flags::fallback(const std::string& name) const {
  if (is_switch(name)) return "false";
  return state_->fallbacks.contains(name) ? std::optional(state_->fallbacks.at(name))
                                          : std::nullopt;
}

bool Flags::is_switch(const std::string& name) const {
  return state_->switches.contains("--" + name);
}

void Flags::refuse_both(const std::string& first, const std::string& second) const {
  if (given(first) && given(second)) refuse("give --{} or --{}, not both", first, second);
}

std::string Flags::text(const std::string& name) const {
  return given(name) ? state_->values.at(name) : state_->fallbacks.at(name);
}

std::string Flags::choice(const std::string& name, const std::vector<std::string>& choices) const {
  auto value = text(name);
  if (!value.empty() && std::ranges::count(choices, value) == 0) {
    refuse("--{} is '{}', and must be one of: {}", name, value, listed(choices));
  }
  return value;
}

std::int64_t Flags::integer(const std::string& name, std::int64_t least, std::int64_t most) const {
  std::int64_t value = 0;
  if (!parse_whole(text(name), value) || value < least || value > most) {
    refuse("--{} is '{}', and must be a whole number from {}{}", name, text(name), least,
           most == INT64_MAX ? " up" : std::format(" to {}", most));
  }
  return value;
}

double Flags::number(const std::string& name) const {
  double value = 0;
  if (!parse_whole(text(name), value) || !std::isfinite(value) || value < 0) {
    refuse("--{} is '{}', and must be a number from 0 up, such as 0.003 or 3e-3", name, text(name));
  }
  return value;
}

double Flags::share(const std::string& name) const {
  if (number(name) >= 1) refuse("--{} is '{}', and must be below 1", name, text(name));
  return number(name);
}

std::int64_t Flags::bytes(const std::string& name) const {
  const std::string size = lower_case(text(name));
  const auto digits = std::min(size.find_first_not_of("0123456789."), size.size());
  std::string unit = split_trimmed(size.substr(digits), '\0')[0];
  if (unit.ends_with('b')) unit.pop_back();
  const bool is_binary = unit.size() == 2 && unit[1] == 'i';
  const auto power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  double value = 0;
  if (!parse_whole(size.substr(0, digits), value) ||
      (!unit.empty() && (power == 0 || (unit.size() > 1 && !is_binary)))) {
    refuse("--{} is '{}', and must be a size such as 500M, 1.5G or 2GiB", name, text(name));
  }
  return static_cast<std::int64_t>(
      std::min(value * std::pow(is_binary ? 1024 : 1000, power), 1e18));
}

}  // namespace stoker::cli
