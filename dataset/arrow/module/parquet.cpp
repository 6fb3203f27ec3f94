#include <stoker/dataset/arrow/module/bridge.h>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/c/bridge.h>
#include <arrow/chunked_array.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

namespace stoker::arrow {
namespace {

class ParquetFile final : public TableFile {
 public:
  explicit ParquetFile(const BlobPtr& blob) {
    name = blob->name();
    parquet::ReaderProperties reading(pool());
    reading.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties converting(false);
    converting.set_pre_buffer(false);
    converting.set_binary_type(::arrow::Type::LARGE_BINARY);
    converting.set_coerce_int96_timestamp_unit(
        ::arrow::TimeUnit::MICRO);  // Nanoseconds end in 2262.
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file_of(blob), reading), name);
    reader_ = checked(builder.memory_pool(pool())->properties(converting)->Build(), name);
    check(reader_->GetSchema(&types_), name);
    check(::arrow::ExportSchema(*types_, &schema), name);
    read_metadata();
  }

  Chunk read(std::size_t group, std::size_t column) const override try {
    std::shared_ptr<::arrow::ChunkedArray> parts;
    check(
        reader_->RowGroup(static_cast<int>(group))->Column(static_cast<int>(column))->Read(&parts),
        name);
    if (parts->length() != groups[group].rows ||
        !parts->type()->Equals(types_->field(static_cast<int>(column))->type())) {
      fail("{} is damaged: a column of row group {} has {} rows, and is said to have {}", name,
           group, parts->length(), groups[group].rows);
    }
    const auto whole = parts->num_chunks() == 1
                           ? parts->chunk(0)
                           : checked(::arrow::Concatenate(parts->chunks(), pool()), name);
    const auto array = std::make_shared<Owned<ArrowArray>>();
    check(::arrow::ExportArray(*whole, array.get()), name);
    return {array};
  } catch (const parquet::ParquetException& error) {
    fail("cannot read {}: {}", name, error.what());
  }

 private:
  void read_metadata() {
    const auto metadata = reader_->parquet_reader()->metadata();
    std::vector<int> tops(metadata->num_columns());
    for (int leaf = 0; leaf < std::ssize(tops); ++leaf)
      tops[leaf] =
          metadata->schema()->group_node()->FieldIndex(*metadata->schema()->GetColumnRoot(leaf));
    has_nulls.resize(types_->num_fields());
    for (int number = 0; number < metadata->num_row_groups(); ++number) {
      const auto group = metadata->RowGroup(number);
      double values = 0;
      for (int leaf = 0; leaf < std::ssize(tops); ++leaf) {
        const auto chunk = group->ColumnChunk(leaf);
        const auto statistics = chunk->statistics();
        if (statistics && statistics->HasNullCount() && statistics->null_count() > 0)
          has_nulls.at(tops[leaf]) = true;
        if (const auto sizes = chunk->size_statistics())
          values += static_cast<double>(sizes->unencoded_byte_array_data_bytes.value_or(0));
        values +=
            static_cast<double>(std::max(chunk->num_values(), group->num_rows())) *
            (chunk->type() == parquet::Type::INT32 || chunk->type() == parquet::Type::FLOAT ? 4
                                                                                            : 8);
      }
      // Its stated size is that of the encoded values, which can be a bit each.
      groups.push_back(
          {group->num_rows(), std::max(group->total_byte_size(),
                                       static_cast<std::int64_t>(std::clamp(values, 0.0, 1e18)))});
    }
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<::arrow::Schema> types_;
};

}  // namespace

std::unique_ptr<TableFile> parquet_file(const BlobPtr& blob) try {
  return std::make_unique<ParquetFile>(blob);
} catch (const parquet::ParquetException& error) {
  fail("cannot read {}: {}", blob->name(), error.what());
}

}  // namespace stoker::arrow
