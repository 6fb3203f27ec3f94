#pragma once

#include <stoker/dataset/open.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace stoker {

/// How to load each split: "train", "val", "test", or "" for data that is in one piece.
using Splits = std::map<std::string, std::function<Dataset()>>;

// The layouts of local files. Each gives no splits if the path is not in its format. If the options
// name a format, it is this one, and a file is taken whatever it looks like.
Splits find_tokens(const std::filesystem::path& path, const OpenOptions& options);
Splits find_idx(const std::filesystem::path& path, const OpenOptions& options);
Splits find_cifar(const std::filesystem::path& path, const OpenOptions& options);
Splits find_mask_folders(const std::filesystem::path& path, const OpenOptions& options);
Splits find_class_folders(const std::filesystem::path& path, const OpenOptions& options);

Splits find_images(const std::filesystem::path& path, const OpenOptions& options);

/// The split that a word such as "valid" or "t10k" stands for, or "" if none.
std::string split_named(std::string_view word);

/// With more other folders than this beside them, folders that are named like splits are classes.
inline constexpr int most_strays = 4;

/// The first split that is a word in a name such as seg_train or imagenet-val-0012.tar, or "".
std::string split_within(std::string_view name);

/// Images with the class of each, checked against `classes`. With no class names, the classes are
/// numbered up to the highest label. `origin` names the labels' file in errors.
Dataset labelled_images(const Tensor& images, const Tensor& labels,
                        std::vector<std::string> classes, const std::string& origin);

}  // namespace stoker
