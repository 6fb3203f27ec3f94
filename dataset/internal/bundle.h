#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace stoker {

/// The contents of the files in a folder or a tar archive whose names `wanted` accepts, by name.
/// In an archive, the folders that lead to a file do not count.
std::map<std::string, std::string> read_bundle(
    const std::filesystem::path& path, const std::function<bool(const std::string&)>& wanted);

}  // namespace stoker
