#pragma once

#include <stoker/dataset/arrow/interface.h>
#include <stoker/dataset/storage/blob.h>

#include <functional>
#include <vector>

/// What the optional module with Apache Arrow's parsers offers. None of Arrow's C++ types pass
/// here.
namespace stoker::arrow {

template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

/// One column of one group of rows.
struct Chunk {
  std::shared_ptr<const ArrowArray> array;
  std::int64_t offset = 0;  // Beyond the array's own.
};

/// A table whose rows lie in groups. Any thread may read any of them.
class TableFile {
 public:
  struct Group {
    std::int64_t rows;
    std::int64_t bytes;  // About what it takes once it is read.
  };

  virtual ~TableFile() = default;
  virtual Chunk read(std::size_t group, std::size_t column) const = 0;

  std::string name;
  Owned<ArrowSchema> schema;
  std::vector<Group> groups;
  /// The columns that are known to have nulls without being read.
  std::vector<bool> has_nulls;
};

/// All of a stream's batches, which it reads now and keeps.
std::unique_ptr<TableFile> table_of(ArrowArrayStream& stream, const std::string& name);

struct CsvCell {
  std::string_view text;
  bool is_quoted;
};

/// Errors name the file.
class Readers {
 public:
  virtual ~Readers() = default;

  virtual std::unique_ptr<TableFile> open_parquet(const BlobPtr& blob) const = 0;
  /// Arrow's own file or stream format, read whole.
  virtual std::unique_ptr<TableFile> read_ipc(const BlobPtr& blob) const = 0;
  /// The same, read as it is needed, by what one pass over it has found.
  virtual std::string index_ipc(const BlobPtr& blob) const = 0;
  virtual std::unique_ptr<TableFile> open_ipc(const BlobPtr& blob,
                                              std::string_view index) const = 0;
  virtual std::unique_ptr<TableFile> read_json_lines(std::string_view text,
                                                     std::int64_t longest_line,
                                                     const std::string& name) const = 0;

  /// Shows the cells of the first row, and gives its bytes, or 0 if it does not end.
  virtual std::size_t split_row(std::string_view text, char delimiter,
                                const std::function<void(std::string_view, bool)>& take) const = 0;
  /// Shows each row in order, the quickest for those of `width` cells. Gives the bytes that are
  /// left over, in a row that does not end.
  virtual std::size_t split_rows(
      std::string_view text, char delimiter, std::size_t width,
      const std::function<void(std::span<const CsvCell>)>& take) const = 0;
};

/// Loads the module on first use. Throws if this copy of Stoker lacks it.
const Readers& readers();

}  // namespace stoker::arrow
