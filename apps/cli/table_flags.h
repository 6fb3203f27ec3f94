#pragma once

#include <stoker/dataset/open.h>

#include "flags.h"

namespace stoker::cli {

/// Those for tables, and for the disk cache.
void add_table_flags(Flags& flags);
TableOptions read_table_flags(const Flags& flags);
DiskCacheOptions read_disk_cache_flags(const Flags& flags);

/// The items between a flag's commas.
std::vector<std::string> read_list(const Flags& flags, const std::string& name);

}  // namespace stoker::cli
