#pragma once

#include <stoker/dataset/formats/opening.h>

namespace stoker {

/// As `open_stream` says.
Stream<Record> stream_shards(const FileList& shards, bool are_tfrecords, const OpenOptions& options,
                             std::optional<std::uint64_t> seed);

}  // namespace stoker
