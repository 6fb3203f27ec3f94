#pragma once

#include <stoker/dataset/internal/archive_writer.h>
#include <stoker/dataset/record.h>

namespace stoker {

/// Writes arrays that arrive some rows at a time, in constant memory. A zip file holds one array
/// after another, so all but the first wait in nameless files beside it.
class NpzWriter {
 public:
  NpzWriter(const std::filesystem::path& path, std::int64_t rows);

  /// CPU tensors. An image whose channels are last in memory is stored as N x H x W x C.
  void append(const Record& batch);
  void commit();

 private:
  struct Array {
    Field row;
    std::unique_ptr<SpoolFile> spool;
  };

  void begin_array(const Field& row);

  std::filesystem::path path_;
  std::int64_t rows_;
  ArchiveWriter zip_;
  std::vector<Array> arrays_;
};

}  // namespace stoker
