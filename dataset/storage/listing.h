#pragma once

#include <stoker/dataset/storage/storage.h>

namespace stoker {

struct Listing {
  enum class Kind : std::uint8_t { File, Pattern, Folder };

  Kind kind;
  FileList files;  // In the order of their paths' bytes, or as braces spell them.
};

/// The files that a location stands for: itself, those that its braces and wildcards spell, or all
/// below a folder or an S3 prefix but for clutter. A local name that exists is no pattern. There
/// are no files if nothing fits.
Listing list_files(const std::string& location, const std::shared_ptr<Storage>& storage);

/// `*`, `?` and `[a-z]` match within a part of the path, and `**/` any number of folders.
bool matches_glob(std::string_view pattern, std::string_view path);

}  // namespace stoker
