#include <stoker/dataset/arrow/module/bridge.h>

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/util/future.h>

namespace stoker::arrow {
namespace {

using ::arrow::Result;
using ::arrow::Status;

class BlobFile final : public ::arrow::io::RandomAccessFile {
 public:
  explicit BlobFile(BlobPtr blob) : blob_(std::move(blob)) {}

  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<std::int64_t> GetSize() override { return blob_->size(); }
  Result<std::int64_t> Tell() const override { return position_; }
  Status Seek(std::int64_t position) override {
    position_ = position;
    return Status::OK();
  }

  Result<std::int64_t> Read(std::int64_t bytes, void* out) override {
    bytes = within(position_, bytes);
    return ReadAt(std::exchange(position_, position_ + bytes), bytes, out);
  }
  Result<std::shared_ptr<::arrow::Buffer>> Read(std::int64_t bytes) override {
    bytes = within(position_, bytes);
    return ReadAt(std::exchange(position_, position_ + bytes), bytes);
  }
  Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t bytes, void* out) override {
    blob_->read(position, {static_cast<std::byte*>(out), static_cast<std::size_t>(bytes)});
    return bytes;
  }
  Result<std::shared_ptr<::arrow::Buffer>> ReadAt(std::int64_t position,
                                                  std::int64_t bytes) override {
    blob_->require(position, bytes);
    std::shared_ptr buffer = checked(::arrow::AllocateBuffer(bytes, pool()), blob_->name());
    ARROW_RETURN_NOT_OK(ReadAt(position, bytes, buffer->mutable_data()));
    return buffer;
  }
  Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t bytes, bool may_be_short,
                              void* out) override {
    return ReadAt(position, may_be_short ? within(position, bytes) : bytes, out);
  }
  Result<std::shared_ptr<::arrow::Buffer>> ReadAt(std::int64_t position, std::int64_t bytes,
                                                  bool may_be_short) override {
    return ReadAt(position, may_be_short ? within(position, bytes) : bytes);
  }
  /// At once: Arrow's own threads would not survive an exception.
  ::arrow::Future<std::shared_ptr<::arrow::Buffer>> ReadAsync(
      const ::arrow::io::IOContext& /*context*/, std::int64_t position, std::int64_t bytes,
      bool may_be_short) override {
    return ReadAt(position, bytes, may_be_short);
  }
  ::arrow::Future<std::shared_ptr<::arrow::Buffer>> ReadAsync(
      const ::arrow::io::IOContext& /*context*/, std::int64_t position,
      std::int64_t bytes) override {
    return ReadAt(position, bytes);
  }

 private:
  std::int64_t within(std::int64_t position, std::int64_t bytes) const {
    return std::max(std::min(bytes, blob_->size() - position), 0L);
  }

  BlobPtr blob_;
  std::int64_t position_ = 0;
};

}  // namespace

void check(const Status& status, const std::string& name) {
  if (!status.ok())
    fail("cannot read {}: {}", name, status.message().substr(0, status.message().find('\n')));
}

std::shared_ptr<::arrow::io::RandomAccessFile> file_of(BlobPtr blob) {
  return std::make_shared<BlobFile>(std::move(blob));
}

std::unique_ptr<TableFile> table_of(const ::arrow::RecordBatchVector& batches,
                                    const std::shared_ptr<::arrow::Schema>& schema,
                                    const std::string& name) {
  for (const auto& batch : batches) check(batch->ValidateFull(), name);
  Owned<ArrowArrayStream> stream;
  check(::arrow::ExportRecordBatchReader(
            checked(::arrow::RecordBatchReader::Make(batches, schema), name), &stream),
        name);
  return table_of(stream, name);
}

}  // namespace stoker::arrow
