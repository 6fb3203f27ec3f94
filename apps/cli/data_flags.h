#pragma once

#include <stoker/dataloader/options.h>
#include <stoker/dataset/open.h>

#include "flags.h"

namespace stoker::cli {

/// Adds the flags that every command that reads data takes.
void add_data_flags(Flags& flags, bool shuffles);

struct DataSettings {
  OpenOptions open;
  LoaderOptions loader;
  bool has_depth = false;  // Whether the depth is settled, or `train` may choose it.
  Precision precision = Precision::Float32;
};

/// One that --device names.
Device open_device(const std::string& name);
Device read_device(const Flags& flags);
void read_threads(const Flags& flags);

/// Reads them, and sets the CPU budget as they say.
DataSettings read_data_flags(const Flags& flags, bool shuffles, std::optional<Device> device = {});

Transforms read_transforms(const Flags& flags, const std::string& name);

void add_stream_flags(Flags& flags);
/// Whether DATA, the first operand, is to be read as a stream.
bool wants_stream(const Flags& flags, const OpenOptions& options);

/// What `--cache auto` stands for: half of the memory that is free.
std::int64_t automatic_cache_bytes();

/// "val", or else "test", or "" if the data has neither.
std::string validation_split(const std::string& data, const OpenOptions& options);

}  // namespace stoker::cli
