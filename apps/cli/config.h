#pragma once

#include "flags.h"

#include <filesystem>

namespace stoker::cli {

/// The settings of `train` by the names of its flags, and "data". As a file, it is TOML.
struct Config {
  static constexpr std::string_view first_line = "# stoker train --config FILE repeats this run.\n";

  std::map<std::string, std::string> values;

  /// All that decides a run. Paths are absolute, and addresses have no credentials.
  static Config of(const Flags& flags);
  /// Paths are taken from the file's folder, if they are there.
  static Config read(const std::filesystem::path& file, const Flags& flags);

  /// Flags that are given come first.
  void fill_in(Flags& flags) const;
  std::string text() const;
};

}  // namespace stoker::cli
