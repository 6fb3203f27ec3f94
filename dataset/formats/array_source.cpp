#include <stoker/dataset/formats/array_source.h>
#include <stoker/dataset/formats/blob_source.h>
#include <stoker/dataset/internal/gather.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/device/internal/fail.h>

#include <set>

namespace stoker {
namespace {

Field field_of(const StoredArray& array) {
  if (is_string(array.type.content)) return Field::string(array.name, array.type.content);
  return {array.name, array.type.dtype, array.shape.part(1, array.shape.rank()),
          array.type.content};
}

struct ArrayPart {
  StoredArray array;
  std::int64_t reach = array.reach(1);
  bool is_plain = array.is_plain(1) && (array.offset | array.strides[0]) % array.type.bytes == 0;
  /// As in Fortran's order, where a row has an element in each column of the file.
  bool is_scattered = reach > array.strides[0];

  std::int64_t offset(std::int64_t row) const { return array.offset + row * array.strides[0]; }
};

struct ArrayColumn {
  std::vector<ArrayPart> parts;
  detail::Chain rows;

  std::pair<const ArrayPart&, std::int64_t> find(std::int64_t index) const {
    if (parts.size() == 1) return {parts[0], index};
    const auto [part, row] = rows.find(index);
    return {parts[part], row};
  }
};

class ArraySource final : public BlobSource {
 public:
  ArraySource(Schema schema, std::vector<BlobPtr> blobs, std::vector<ArrayColumn> columns)
      : BlobSource(std::move(schema), std::move(blobs)), columns_(std::move(columns)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    // Nothing can go wrong with one row of these, so they are copied field by field.
    std::vector<std::size_t> slow;
    if (!indices.empty()) {
      read_rows(indices.first(1), stop, [&](std::size_t /*row*/, Peek& peek) {
        for (std::size_t field = 0; field < columns_.size(); ++field) {
          if (sink.wants(field) && !copy_plain(field, indices, sink, peek)) slow.push_back(field);
        }
      });
    }
    std::string values;
    read_rows(slow.empty() ? indices.first(0) : indices, stop, [&](std::size_t row, Peek& peek) {
      for (const auto field : slow) {
        const auto [part, within] = columns_[field].find(indices[row]);
        const char* start = look_at(part, within, peek);
        if (!part.is_plain) part.array.unpack(start, 1, values);
        is_string(part.array.type.content)
            ? sink.put_string(field, row, schema().fields[field], values)
            : sink.put(field, row,
                       reinterpret_cast<const std::byte*>(part.is_plain ? start : values.data()));
      }
    });
  }

 private:
  bool copy_plain(std::size_t field, std::span<const std::int64_t> indices, RowSink& sink,
                  Peek& peek) const {
    const auto& parts = columns_[field].parts;
    const char* all =
        parts.size() == 1 && parts[0].is_plain ? peek.all_of(*parts[0].array.blob) : nullptr;
    if (all == nullptr) return false;
    const ArrayPart& part = parts[0];
    Peek::touch_rows(*part.array.blob, part.array.offset, part.array.strides[0], part.reach,
                     indices);
    put_rows(sink, field, all + part.array.offset, part.array.strides[0], indices);
    StageLog::effort().bytes_read += part.reach * std::ssize(indices);
    return true;
  }

  static const char* look_at(const ArrayPart& part, std::int64_t row, Peek& peek) {
    const Blob& blob = *part.array.blob;
    const char* all = part.is_scattered ? peek.all_of(blob) : nullptr;
    if (all == nullptr) return peek.at(blob, part.offset(row), part.reach).data();
    const auto step = part.array.strides[1];
    for (auto at = part.offset(row); at < part.offset(row) + part.reach;
         at += std::max(step, 1L << 16))
      Peek::touch(blob, at, 0);
    return all + part.offset(row);
  }

  std::vector<ArrayColumn> columns_;
};

}  // namespace

Dataset array_dataset(std::vector<std::vector<StoredArray>> fields, const std::string& origin) {
  Schema schema;
  std::vector<ArrayColumn> columns;
  std::vector<BlobPtr> blobs;
  std::set<const Blob*> listed_blobs;
  std::vector<StoredRun> runs;  // Those of the first field, with the bytes of all.
  std::int64_t row_bytes = 0;
  for (auto& arrays : fields) {
    const Field& field = schema.fields.emplace_back(field_of(arrays[0]));
    std::vector<ArrayPart> parts;
    std::vector<std::int64_t> sizes;
    for (StoredArray& array : arrays) {
      if (field_of(array) != field)
        fail("{} has {}, and the files before it have {}", array.blob->name(), field_of(array),
             field);
      if (array.reach(1) == 0) fail("{} has {}, whose rows are empty", array.blob->name(), field);
      if (listed_blobs.insert(array.blob.get()).second) blobs.push_back(array.blob);
      if (columns.empty()) runs.push_back({array.shape[0], 0, array.blob->identity().is_unpacked});
      if (array.reach(1) > array.strides[0] && array.blob->mapping() == nullptr &&
          array.blob->memory() == nullptr) {
        array.blob = memory_blob(array.blob->whole(), array.blob->identity());
      }
      sizes.push_back(array.shape[0]);
      parts.push_back({array});
    }
    row_bytes += is_string(field.content) ? arrays[0].type.bytes : field.bytes();
    schema.size =
        columns.emplace_back(ArrayColumn{std::move(parts), detail::Chain(sizes)}).rows.size();
    if (schema.size != columns[0].rows.size()) {
      fail(
          "{} is no dataset: '{}' has {} rows, and '{}' has {}; choose arrays of one length with "
          "--columns",
          origin, schema.fields[0].name, columns[0].rows.size(), field.name, schema.size);
    }
  }
  for (StoredRun& run : runs) run.bytes = run.samples * row_bytes;
  schema.blocks = plan_blocks(runs);
  return Dataset(
      std::make_shared<ArraySource>(std::move(schema), std::move(blobs), std::move(columns)));
}

}  // namespace stoker
