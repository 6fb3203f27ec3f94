#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/formats/stored_array.h>

namespace stoker {

/// Each field is some arrays end to end, which differ at most in their rows and how they are
/// stored. Sample i is row i of each field.
Dataset array_dataset(std::vector<std::vector<StoredArray>> fields, const std::string& origin);

}  // namespace stoker
