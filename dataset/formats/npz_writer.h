#pragma once

#include <stoker/dataset/internal/archive_writer.h>
#include <stoker/dataset/record.h>

#include <optional>

namespace stoker {

/// Writes arrays that arrive some rows at a time. A zip file holds one array after another, so all
/// but the first wait in nameless files beside it.
class NpzWriter {
 public:
  /// If the number of rows is not known, the first array waits too. `fields` are the dataset's.
  NpzWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows,
            std::vector<Field> fields);

  /// CPU tensors. An image whose channels are last in memory is stored as N x H x W x C. Lists and
  /// strings are filled up with zeros to the longest, and bytes come with their lengths.
  void append(const RecordBatch& batch);
  void commit();

 private:
  struct Array {
    Field row;  // With the longest length so far, if it is ragged.
    std::unique_ptr<SpoolFile> spool;
    std::int64_t rows = 0;
    std::vector<std::int64_t> row_bytes = {};  // Of each, if it is ragged.
  };

  void add_rows(Field row, std::int64_t rows, std::span<const std::byte> bytes, std::size_t number);
  void begin_array(const Field& row, std::int64_t rows);

  std::filesystem::path path_;
  std::optional<std::int64_t> rows_;
  std::vector<Field> fields_;
  ArchiveWriter zip_;
  std::vector<Array> arrays_;
};

/// All that comes before the elements in an .npy file of this shape. Text has UTF-32's characters
/// along its last axis.
std::string npy_header(const Field& array);

}  // namespace stoker
