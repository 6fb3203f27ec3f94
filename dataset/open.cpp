#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/internal/known.h>
#include <stoker/dataset/open.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>

namespace stoker {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view name;
  Splits (*find)(const fs::path& path, bool insist);
};

constexpr std::array<Format, 2> formats{{
    {"idx", find_idx},
    {"cifar", find_cifar},
}};

/// None if the path holds no data in the wanted format, or in any if that is empty.
Splits find_splits(const fs::path& path, const std::string& wanted) {
  for (const auto& format : formats) {
    if (!wanted.empty() && format.name != wanted) continue;
    if (auto splits = format.find(path, !wanted.empty()); !splits.empty()) return splits;
  }
  return {};
}

Splits find_known(const KnownDataset& known, const OpenOptions& options) {
  Splits splits = find_splits(obtain(known, options.notify), options.format);
  for (auto& [name, load] : splits) {
    load = [plain = load, classes = known.classes] { return plain().with_classes(classes); };
  }
  return splits;
}

Splits locate(const std::string& data, const OpenOptions& options) {
  if (!options.format.empty() && std::ranges::count(formats, options.format, &Format::name) == 0) {
    fail("unknown format '{}'; the formats are: {}", options.format, listed(format_names()));
  }
  const auto& names = known_datasets();
  const auto known = std::ranges::find(names, data, &KnownDataset::name);
  if (!fs::exists(data) && known == names.end()) {
    fail("{}: no such file or folder, and not one of the known names ({})", data,
         listed(names, [](const KnownDataset& k) { return k.name; }));
  }
  Splits splits = fs::exists(data) ? find_splits(data, options.format) : Splits();
  if (splits.empty() && known != names.end()) splits = find_known(*known, options);
  if (!splits.empty()) return splits;
  if (!options.format.empty()) fail("{}: found no data in the format {}", data, options.format);
  fail("{}: found no data in a known format ({})", data, listed(format_names()));
}

std::vector<std::string> names_of(const Splits& splits) {
  std::vector<std::string> names;
  for (const char* name : {"train", "val", "test"}) {
    if (splits.contains(name)) names.emplace_back(name);
  }
  return names;
}

}  // namespace

Dataset open(const std::string& data, const OpenOptions& options) {
  const Splits splits = locate(data, options);
  if (splits.contains("") && !splits.contains("train") && options.split.empty())
    return splits.at("")();
  const auto asked = options.split.empty() ? "train" : options.split;
  const auto name = split_named(asked);
  if (name.empty() || !splits.contains(name)) {
    const auto names = names_of(splits);
    fail("{} has no split '{}'; {}", data, asked,
         names.empty() ? "it is in one piece" : "it has: " + listed(names));
  }
  return splits.at(name)();
}

std::vector<std::string> list_splits(const std::string& data, const OpenOptions& options) {
  return names_of(locate(data, options));
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const auto& format : formats) names.emplace_back(format.name);
  return names;
}

}  // namespace stoker
