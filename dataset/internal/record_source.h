#pragma once

#include <stoker/dataset/dataset.h>

namespace stoker {

/// The schema of records that are all like this one. Errors are `SampleError`s.
Schema schema_like(const Items<Record>& records, std::int64_t index);

Dataset dataset_of(Schema schema, const Items<Record>& records);

}  // namespace stoker
