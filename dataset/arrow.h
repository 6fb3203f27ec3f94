#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/table.h>

struct ArrowArrayStream;

namespace stoker {

struct ArrowOptions {
  /// By default all that can be held, under their own names, but that the first with image files is
  /// `image` if no other is.
  std::vector<ColumnName> columns = {};
  /// The names of `label`'s values.
  std::vector<std::string> classes = {};
  /// Is told of the columns that are left out.
  std::function<void(const std::string& notice)> notify = {};
};

/// A dataset of the rows of a table, from Arrow's C stream interface, with the fields that a
/// Parquet file of it would have. It reads the stream to its end and keeps the arrays, without a
/// copy; the stream itself stays the caller's to release.
Dataset from_arrow(ArrowArrayStream& stream, const ArrowOptions& options = {});

}  // namespace stoker
