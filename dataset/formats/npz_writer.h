#pragma once

#include <stoker/dataset/internal/archive_writer.h>
#include <stoker/dataset/record.h>

#include <optional>

namespace stoker {

/// Writes arrays that arrive some rows at a time, in constant memory. A zip file holds one array
/// after another, so all but the first wait in nameless files beside it.
class NpzWriter {
 public:
  /// If the number of rows is not known, the first array waits too.
  NpzWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows);

  /// CPU tensors. An image whose channels are last in memory is stored as N x H x W x C.
  void append(const Record& batch);
  void commit();

 private:
  struct Array {
    Field row;
    std::unique_ptr<SpoolFile> spool;
    std::int64_t rows = 0;
  };

  void begin_array(const Field& row, std::int64_t rows);

  std::filesystem::path path_;
  std::optional<std::int64_t> rows_;
  ArchiveWriter zip_;
  std::vector<Array> arrays_;
};

}  // namespace stoker
