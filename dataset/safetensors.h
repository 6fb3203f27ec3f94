#pragma once

#include <stoker/dataset/record.h>

#include <filesystem>

namespace stoker {

/// Writes tensors from any device. The file appears whole or not at all, and the same tensors
/// always give the same bytes.
void save_safetensors(const std::filesystem::path& path, const Record& tensors);

/// Reads every tensor onto the CPU, in order of name.
Record load_safetensors(const std::filesystem::path& path);

}  // namespace stoker
