#pragma once

#include <stoker/dataset/dataset.h>

namespace stoker {

/// A dataset whose last sample, number `index`, is this record. Errors are `SampleError`s.
Dataset dataset_at(std::int64_t index, const Record& record);

Dataset dataset_of(Schema schema, const Items<Record>& records);

}  // namespace stoker
