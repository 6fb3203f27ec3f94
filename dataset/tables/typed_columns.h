#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/formats/names.h>

namespace stoker {

/// Each value takes eight bytes, of which a bool has the first.
struct TypedColumn {
  Field field;
  std::vector<std::int64_t> values = {};
  NameList strings = {};
};

/// A table in memory.
Dataset from_typed_columns(Schema schema, std::vector<TypedColumn> columns);

}  // namespace stoker
