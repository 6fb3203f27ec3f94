#pragma once

#include <stoker/dataset/arrow/cells.h>
#include <stoker/dataset/arrow/row_groups.h>
#include <stoker/dataset/formats/opening.h>

namespace stoker::arrow {

/// Where a field's values are in one file.
struct Leaf {
  std::string name;
  std::size_t column;
  const Type* top;
  std::vector<std::size_t> members;  // Through the structs that it is in.
  const Type* type;

  /// Nothing if it is null, or a struct around it is.
  std::optional<Cell> cell(RowGroups::Group& group, std::int64_t row) const {
    const Chunk& chunk = group.column(column);
    Cell cell(*top, *chunk.array, chunk.offset + row);
    for (const auto member : members) {
      if (cell.is_null()) return std::nullopt;
      cell = cell.member(member);
    }
    return cell.is_null() ? std::nullopt : std::optional(cell);
  }
};

/// Files, and where each has the chosen columns.
struct Table {
  RowGroups groups;
  std::vector<Type> types = {};
  std::vector<std::vector<Leaf>> leaves = {};

  void choose(const Opening& opening);
  /// Its type, as the files' schemas have it between them.
  Field declared(std::size_t number) const;
  /// That, with what the values say: of all groups if all are kept, and else of the first.
  Field field(std::size_t number) const;
  /// Hugging Face's class labels. Throws if the files differ in them.
  std::map<std::string, std::vector<std::string>> value_names() const;
  std::map<std::string, std::vector<std::string>> value_names_in(const TableFile& file) const;
};

}  // namespace stoker::arrow
