#pragma once

#include <stoker/device/error.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stoker::cli {

/// The command line is wrong, which is exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Gives `function()`, with any error of Stoker's as a `UsageError` about `flag`.
template <class Function>
auto for_flag(const std::string& flag, const Function& function) {
  try {
    return function();
  } catch (const Error& error) {
    throw UsageError("--" + flag + ": " + error.what());
  }
}

/// One command's arguments. Values are checked as they are read, in errors that name the flag.
class Flags {
 public:
  /// `operands` are the required arguments that are no flags, such as "DATA". A last one in
  /// brackets may be left out, and is then empty.
  Flags(const std::string& command, const std::string& summary, std::vector<std::string> operands);
  ~Flags();

  /// The heading in the help for the flags that are added next.
  void group(std::string heading);
  void add_switch(const std::string& name, const std::string& help);
  /// An empty `fallback` means that there is no default.
  void add(const std::string& name, const std::string& value_name, const std::string& help,
           const std::string& fallback = {});

  /// `arguments` starts with the command's name. Gives false after printing the help.
  bool parse(std::span<char*> arguments);

  const std::string& operand(std::size_t i) const;
  bool given(const std::string& name) const;
  /// Has a flag, or "data" the first operand, count as given, unless it or its opposite is. A
  /// switch takes "true".
  void adopt(const std::string& name, const std::string& value);
  /// All that count as given, spelled likewise.
  const std::map<std::string, std::string>& values() const;
  /// "false" for a switch. None if there is no such flag.
  std::optional<std::string> fallback(const std::string& name) const;
  bool is_switch(const std::string& name) const;
  void refuse_both(const std::string& first, const std::string& second) const;
  /// Empty if the flag has no value.
  std::string text(const std::string& name) const;
  std::string choice(const std::string& name, const std::vector<std::string>& choices) const;
  std::int64_t integer(const std::string& name, std::int64_t least,
                       std::int64_t most = INT64_MAX) const;
  /// Finite, and not negative.
  double number(const std::string& name) const;
  /// From 0 up to, but not including, 1.
  double share(const std::string& name) const;
  /// As in 500M, 1.5GB or 2GiB.
  std::int64_t bytes(const std::string& name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoker::cli
