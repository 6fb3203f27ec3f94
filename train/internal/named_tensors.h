#pragma once

#include <stoker/dataset/record.h>

namespace stoker {

/// Adds each of `part` to `all`, with `prefix` before its name.
void add_prefixed(Record& all, std::string_view prefix, const Record& part);
/// Those whose names start with `prefix`, without it.
Record with_prefix(const Record& all, std::string_view prefix);

Record host_copy(const Record& tensors);

/// Throws, and changes nothing, unless the names and shapes all match.
void copy_by_name(const Record& values, const Record& targets);

}  // namespace stoker
