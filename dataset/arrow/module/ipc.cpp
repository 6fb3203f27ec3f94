#include <stoker/dataset/arrow/module/bridge.h>
#include <stoker/dataset/storage/process_mutex.h>
#include <stoker/device/interrupt.h>

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/byte_size.h>

#include <mutex>

namespace stoker::arrow {
namespace {

using BatchPtr = std::shared_ptr<::arrow::RecordBatch>;

/// Arrow's file format, which has an index, or its stream format, which Hugging Face writes.
class IpcReader {
 public:
  explicit IpcReader(const BlobPtr& blob) : name_(blob->name()), input_(file_of(blob)) {
    const ::arrow::ipc::IpcReadOptions options{.memory_pool = pool(), .use_threads = false};
    if (blob->head(6) == "ARROW1") {
      file_ = checked(::arrow::ipc::RecordBatchFileReader::Open(input_, options), name_);
    } else {
      stream_ = checked(::arrow::ipc::RecordBatchStreamReader::Open(input_, options), name_);
    }
  }

  std::shared_ptr<::arrow::Schema> schema() const {
    return file_ ? file_->schema() : stream_->schema();
  }
  /// For `read_at`: the number of the next batch, or its offset.
  std::int64_t place() const { return file_ ? next_ : checked(input_->Tell(), name_); }
  std::int64_t dictionaries() const { return file_ ? 0 : stream_->stats().num_dictionary_batches; }

  /// Null at the end.
  BatchPtr next() {
    detail::check_interrupt();
    if (stream_) return checked(stream_->Next(), name_);
    return next_ < file_->num_record_batches() ? checked(file_->ReadRecordBatch(next_++), name_)
                                               : nullptr;
  }

  /// On a new reader.
  BatchPtr read_at(std::int64_t wanted) {
    const auto is_coded = [](const auto& self, const auto& fields) -> bool {
      return std::ranges::any_of(fields, [&](const auto& field) {
        return field->type()->id() == ::arrow::Type::DICTIONARY ||
               self(self, field->type()->fields());
      });
    };
    // A stream's dictionaries come with its first batch.
    if (stream_ && wanted != place() && is_coded(is_coded, schema()->fields())) next();
    next_ = static_cast<int>(wanted);
    if (stream_) check(input_->Seek(wanted), name_);
    return next();
  }

 private:
  std::string name_;
  std::shared_ptr<::arrow::io::RandomAccessFile> input_;
  std::shared_ptr<::arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<::arrow::ipc::RecordBatchStreamReader> stream_;
  int next_ = 0;
};

/// An index has a byte for each column, which says whether it has nulls, and then these.
struct IndexedBatch {
  std::int64_t place;
  TableFile::Group group;
};

class IndexedFile final : public TableFile {
 public:
  IndexedFile(BlobPtr blob, std::string_view index) : blob_(std::move(blob)) {
    name = blob_->name();
    check(::arrow::ExportSchema(*IpcReader(blob_).schema(), &schema), name);
    for (const char flag : index.substr(0, schema.n_children)) has_nulls.push_back(flag != 0);
    for (auto at = has_nulls.size(); at < index.size(); at += sizeof(IndexedBatch)) {
      places_.push_back(value_at<IndexedBatch>(index, at).place);
      groups.push_back(value_at<IndexedBatch>(index, at).group);
    }
    batches_ = std::vector<Shared>(groups.size());
  }

  Chunk read(std::size_t group, std::size_t column) const override {
    const std::scoped_lock lock(batches_[group].mutex);
    auto array = batches_[group].array.lock();
    if (!array) {
      const BatchPtr batch = IpcReader(blob_).read_at(places_[group]);
      if (!batch || batch->num_rows() != groups[group].rows)
        fail("{} was changed while read", name);
      check(batch->ValidateFull(), name);
      batches_[group].array = array = std::make_shared<Owned<ArrowArray>>();
      check(::arrow::ExportRecordBatch(*batch, array.get()), name);
    }
    return {{array, array->children[column]}};
  }

 private:
  /// A batch is read whole, for all of its columns.
  struct Shared {
    ProcessMutex mutex;
    std::weak_ptr<ArrowArray> array;
  };

  BlobPtr blob_;
  std::vector<std::int64_t> places_;
  mutable std::vector<Shared> batches_;
};

}  // namespace

std::unique_ptr<TableFile> whole_ipc_file(const BlobPtr& blob) {
  IpcReader reader(blob);
  ::arrow::RecordBatchVector batches;
  while (auto batch = reader.next()) batches.push_back(std::move(batch));
  return table_of(batches, reader.schema(), blob->name());
}

std::string ipc_index(const BlobPtr& blob) {
  IpcReader reader(blob);
  std::string index(reader.schema()->num_fields(), '\0');
  std::optional<std::int64_t> dictionaries;
  for (auto place = reader.place(); const auto batch = reader.next(); place = reader.place()) {
    if (dictionaries.value_or(reader.dictionaries()) != reader.dictionaries()) {
      fail(
          "{} is too large to be read whole, and its dictionaries change along the way; write it "
          "as Parquet",
          blob->name());
    }
    dictionaries = reader.dictionaries();
    for (int i = 0; i < batch->num_columns(); ++i)
      index[i] = index[i] != 0 || batch->column(i)->null_count() > 0 ? 1 : 0;
    const IndexedBatch entry{place, {batch->num_rows(), ::arrow::util::TotalBufferSize(*batch)}};
    index += text_of(std::as_bytes(std::span(&entry, 1)));
  }
  return index;
}

std::unique_ptr<TableFile> indexed_ipc_file(const BlobPtr& blob, std::string_view index) {
  return std::make_unique<IndexedFile>(blob, index);
}

}  // namespace stoker::arrow
