#pragma once

#include <stoker/dataset/formats/opening.h>

namespace stoker {

enum class RoleUse : std::uint8_t { AsItIs, FileBytes, FilePath, Class };

/// What becomes of one stored column.
struct Role {
  std::size_t stored;
  Field field;
  RoleUse use = RoleUse::AsItIs;
  std::string folder = {};  // Of the paths, below the table's own.
};

/// A field for each role. With `counts_classes`, a stored number is its class's, and else its name.
Dataset in_roles(Schema schema, const Dataset& stored, std::vector<Role> roles, Opening opening,
                 bool counts_classes);

/// Of a file that a table names, and its content.
std::string location_in(const Opening& opening, std::string path);
std::string file_named_in(const Opening& opening, std::string_view path);
/// The image file that a cell holds or names.
std::string file_for(const Role& role, const Opening& opening, std::string_view value);

}  // namespace stoker
