#include <stoker/dataset/internal/archive_writer.h>
#include <stoker/device/internal/fail.h>

#include <archive.h>
#include <archive_entry.h>

namespace stoker {

ArchiveWriter::ArchiveWriter(const std::filesystem::path& path, Kind kind)
    : file_(path), archive_(archive_write_new(), archive_write_free) {
  if (kind == Kind::Tar) {
    archive_write_set_format_pax_restricted(archive_.get());
  } else {
    archive_write_set_format_zip(archive_.get());
    archive_write_zip_set_compression_store(archive_.get());
  }
  archive_write_set_bytes_per_block(archive_.get(), 0);
  const auto write = [](archive* /*writer*/, void* self, const void* data,
                        std::size_t size) -> la_ssize_t {
    auto& writer = *static_cast<ArchiveWriter*>(self);
    if (writer.is_abandoned_) return -1;
    try {
      writer.file_.write({static_cast<const std::byte*>(data), size});
      writer.written_ += static_cast<std::int64_t>(size);
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer.error_ = std::current_exception();
      return -1;
    }
  };
  require(archive_write_open(archive_.get(), this, nullptr, write, nullptr) == ARCHIVE_OK);
}

// Otherwise libarchive would first fill up the member that it is in.
ArchiveWriter::~ArchiveWriter() {
  is_abandoned_ = true;
  archive_.reset();
}

void ArchiveWriter::require(bool succeeded) const {
  if (error_) std::rethrow_exception(error_);
  const char* reason = archive_error_string(archive_.get());
  if (!succeeded) {
    fail("cannot write an archive: {}", reason != nullptr ? reason : "a member has the wrong size");
  }
}

void ArchiveWriter::begin_member(const std::string& name, std::int64_t bytes) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_size(entry.get(), bytes);
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  require(archive_write_header(archive_.get(), entry.get()) >= ARCHIVE_WARN);
}

void ArchiveWriter::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto count = archive_write_data(archive_.get(), bytes.data(), bytes.size());
    require(count > 0);
    bytes = bytes.subspan(count);
  }
}

void ArchiveWriter::commit() {
  require(archive_write_close(archive_.get()) == ARCHIVE_OK);
  file_.commit();
}

}  // namespace stoker
