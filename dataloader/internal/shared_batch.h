#pragma once

#include <stoker/dataloader/engine.h>
#include <stoker/dataset/internal/stages.h>

#include <mutex>

namespace stoker::detail {

/// A batch whose rows several workers fill, each claiming a few at a time, in order. So the error
/// that counts, which is that of the first bad row, does not depend on timing.
struct SharedBatch {
  SharedBatch(std::int64_t count, std::int64_t at_once) : rows(count), rows_at_once(at_once) {}

  const std::int64_t rows;
  const std::int64_t rows_at_once;

  std::mutex mutex;  // For all below.
  std::unique_ptr<Draft> draft;
  std::int64_t claimed = 0;
  int helpers = 0;  // Workers that are filling rows now.
  std::exception_ptr error;
  std::int64_t error_row = INT64_MAX;
  Effort effort;
  std::vector<Span> spans;
};

}  // namespace stoker::detail
