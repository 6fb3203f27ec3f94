#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/internal/digest.h>

namespace stoker::cli {

/// Each field's bytes, and then the indices as int64.
void add_batch(Digest& digest, const RecordBatch& batch);

/// Tells one dataset from another, by its size and the contents of a spread of its samples.
std::string content_fingerprint(const Dataset& dataset);

}  // namespace stoker::cli
