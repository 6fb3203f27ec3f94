#pragma once

#include <stoker/dataset/dataset.h>

struct ArrowArrayStream;

namespace stoker {

struct ArrowOptions {
  /// Each field's name and its column's. By default every column that tensors can hold is a field
  /// of its own name, but that the first with image files is `image` if no other is.
  std::vector<std::pair<std::string, std::string>> columns = {};
  /// The names of `label`'s values. If that holds text, they are by default its values, sorted.
  std::vector<std::string> classes = {};
  /// Is told of the columns that are left out.
  std::function<void(const std::string& notice)> notify = {};
};

/// A dataset of the rows of a table, from Arrow's C stream interface. It reads the stream to its
/// end and keeps the arrays, without a copy; the stream itself stays the caller's to release.
///
/// Numbers, booleans and times become scalars, and lists of them gain an axis. `image` and `mask`
/// may hold files' bytes or paths, and `label` may hold text. A null float is NaN, and any other
/// null is an error of its sample.
Dataset from_arrow(ArrowArrayStream& stream, const ArrowOptions& options = {});

}  // namespace stoker
