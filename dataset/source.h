#pragma once

#include <stoker/dataset/blocks.h>
#include <stoker/dataset/record.h>
#include <stoker/dataset/table.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace stoker {

/// Takes samples as a `Source` reads them.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// A source may spare itself a field that is not wanted.
  virtual bool wants(std::size_t /*field*/) const { return true; }

  /// `value` holds the field's elements in row-major order, and is not needed after the call.
  virtual void put(std::size_t field, std::size_t row, const std::byte* value) = 0;
  /// The same for each row from 0, which is quicker for small values that lie far apart.
  virtual void put_all(std::size_t field, std::span<const std::byte* const> values);
  /// For a contiguous CPU tensor that may not be as `expected`. By default that is an error.
  virtual void put_tensor(std::size_t field, std::size_t row, const Field& expected,
                          const Tensor& value);
  /// For a field of text or bytes.
  virtual void put_string(std::size_t field, std::size_t row, const Field& expected,
                          std::string_view value);
  /// For a field that varies: memory for the source to read the bytes of an image file into.
  virtual std::byte* room_for_file(std::size_t field, std::size_t row, std::int64_t bytes);
};

/// Throws the error for a sample whose field is not like the first sample's.
[[noreturn]] void refuse_unlike(const Field& found, const Field& first);

struct Schema {
  std::int64_t size = 0;
  std::vector<Field> fields;
  std::vector<std::string> classes;  // The name of each value of `label`, if there is one.
  std::string format = {};           // As `OpenOptions` names it, if `open` made this.
  std::vector<int> planes = {};      // As in `ImageOptions`, as are the next two.
  bool use_exif = true;
  bool clip_grey = false;
  FindBlocks blocks = {};
  /// For fields of integers that stand for names, as Hugging Face's class labels do.
  std::map<std::string, std::vector<std::string>> value_names = {};
  Spelling spelling = {};
  bool tokens_are_text = false;  // Its bytes, that is.
};

/// Samples with named fields: what a file format implements.
class Source {
 public:
  explicit Source(Schema schema) : schema_(std::move(schema)) {}
  virtual ~Source() = default;

  const Schema& schema() const { return schema_; }

  /// Puts every field of sample `indices[row]` into `sink`, for each row. The indices are in range.
  /// Several threads call this at once. It may return early once `stop` is requested.
  virtual void read(std::span<const std::int64_t> indices, RowSink& sink,
                    const std::stop_token& stop) const = 0;

  /// Where a sample comes from, such as its path, if there is more to say than its index.
  virtual std::string name(std::int64_t /*index*/) const { return {}; }
  /// The length of a sample that is a sequence, if that is known without reading it.
  virtual std::optional<std::int64_t> length(std::int64_t /*index*/) const { return std::nullopt; }
  /// Tells this data from other data of its size. It stays the same when the files are moved.
  virtual std::string fingerprint() const { return {}; }

  /// Whether each sample is the same whenever it is read, and has the fields' own shapes. A device
  /// may then keep them.
  virtual bool is_steady() const { return false; }

  using FileVisitor = std::function<void(const std::filesystem::path&)>;
  /// The files that `read` goes to.
  virtual void for_each_file(const FileVisitor& /*visit*/) const {}

 private:
  Schema schema_;
};

}  // namespace stoker
