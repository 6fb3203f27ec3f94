#pragma once

#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/storage/storage.h>

/// The formats that are read from a list of files, wherever those lie.
namespace stoker {

struct FoundData {
  std::string_view format;
  Splits splits;                               // None if there is no such data.
  std::map<std::string, FileList> files = {};  // Of each split, if they were listed.
};

std::vector<std::string> file_format_names();

/// The data at a location, in the options' format or else in the one that most of its files have.
FoundData find_in_files(const std::string& location, const OpenOptions& options);

/// Whether a local folder is best read as a folder of images. It stops at the first thousand.
bool is_image_folder(const std::filesystem::path& folder);

}  // namespace stoker
