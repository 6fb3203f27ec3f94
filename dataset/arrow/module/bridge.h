#pragma once

#include <stoker/dataset/arrow/readers.h>
#include <stoker/device/internal/fail.h>

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>

/// Between Stoker's types and Arrow's.
namespace stoker::arrow {

/// With malloc, row groups that one thread reads and another frees would take three times the
/// memory.
inline ::arrow::MemoryPool* pool() { return ::arrow::default_memory_pool(); }

void check(const ::arrow::Status& status, const std::string& name);

template <class T>
T checked(::arrow::Result<T> result, const std::string& name) {
  check(result.status(), name);
  return result.MoveValueUnsafe();
}

/// Errors in reading pass through Arrow as the exceptions that they are.
std::shared_ptr<::arrow::io::RandomAccessFile> file_of(BlobPtr blob);

/// It checks the batches first, since cells are read without bounds.
std::unique_ptr<TableFile> table_of(const ::arrow::RecordBatchVector& batches,
                                    const std::shared_ptr<::arrow::Schema>& schema,
                                    const std::string& name);

std::unique_ptr<TableFile> parquet_file(const BlobPtr& blob);
std::unique_ptr<TableFile> whole_ipc_file(const BlobPtr& blob);
std::string ipc_index(const BlobPtr& blob);
std::unique_ptr<TableFile> indexed_ipc_file(const BlobPtr& blob, std::string_view index);

}  // namespace stoker::arrow
