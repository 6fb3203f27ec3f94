#pragma once

#include <stoker/dataset/formats/folder_scan.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/storage/storage.h>

/// What the layouts of image folders share.
namespace stoker {

/// The paths of a scan, after telling the user of any images that it left out.
FileList finish_scan(const std::filesystem::path& root, FolderScan scan,
                     const OpenOptions& options);

/// `masks` has one for each image or none, as has `labels`.
Dataset image_files(FileList images, FileList masks = {}, std::vector<std::int32_t> labels = {},
                    std::vector<std::string> classes = {});

/// The folder of each split, or `folder` itself under "".
std::map<std::string, std::filesystem::path> split_folders(const std::filesystem::path& folder);

}  // namespace stoker
