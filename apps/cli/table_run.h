#pragma once

#include <stoker/dataset/table_encoding.h>

#include "terminal.h"

namespace stoker::cli {

/// As run.json holds it.
nlohmann::ordered_json encoding_to_json(const TableEncoding& encoding);
TableEncoding encoding_from_json(const nlohmann::ordered_json& json);

/// A line for the target, and one for each column.
void describe_encoding(const Report& report, const TableEncoding& encoding);

}  // namespace stoker::cli
