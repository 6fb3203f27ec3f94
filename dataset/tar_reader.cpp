#include <stoker/dataset/internal/tar_reader.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>
#include <stoker/device/resources.h>
#include <stoker/device/shape.h>

#include <archive.h>
#include <archive_entry.h>

namespace stoker {

constexpr std::int64_t block_size = 512;

TarReader::TarReader(const std::filesystem::path& path)
    : path_(path), file_(path), archive_(archive_read_new(), archive_read_free) {
  archive_read_support_format_tar(archive_.get());
  archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
  if (!is_gzipped()) {  // It then reads little more than the headers.
    require(archive_read_open_filename(archive_.get(), path.c_str(), 4 * block_size) == ARCHIVE_OK);
    return;
  }
  // Through zlib, which checks the gzip checksum where libarchive would not.
  chunk_.resize(1 << 17);
  const auto read = [](archive* /*reader*/, void* self, const void** data) -> la_ssize_t {
    auto& reader = *static_cast<TarReader*>(self);
    *data = reader.chunk_.data();
    try {
      return reader.file_.read(reader.chunk_);
    } catch (...) {
      reader.error_ = std::current_exception();
      return -1;
    }
  };
  require(archive_read_open(archive_.get(), this, nullptr, read, nullptr) == ARCHIVE_OK);
}

void TarReader::require(bool succeeded) const {
  if (error_) std::rethrow_exception(error_);
  if (succeeded) return;
  const char* reason = archive_error_string(archive_.get());
  fail("{} is damaged or cut short: {}", path_, reason != nullptr ? reason : "it ends early");
}

std::optional<TarReader::Member> TarReader::next() {
  detail::check_interrupt();
  archive_entry* entry = nullptr;
  for (int status = 0;
       (status = archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF;) {
    require(status >= ARCHIVE_WARN && archive_entry_pathname(entry) != nullptr);
    const char* link = archive_entry_hardlink(entry);
    Member member{archive_entry_pathname(entry), archive_entry_size(entry),
                  archive_filter_bytes(archive_.get(), 0), link != nullptr ? link : ""};
    if (archive_entry_sparse_count(entry) > 0) {
      fail("{} has the sparse member {}; pack it without --sparse", path_, member.name);
    }
    size_ = member.size;
    require(size_ >= 0 && size_ < INT64_MAX / 2);
    end_ = member.offset + round_up(size_, block_size);
    if (archive_entry_filetype(entry) == AE_IFLNK) member.offset = -1;
    if (archive_entry_filetype(entry) != AE_IFDIR) return member;
  }
  // libarchive takes the end of the file for the end marker.
  require(archive_filter_bytes(archive_.get(), 0) >= end_ + block_size);
  while (is_gzipped() && file_.read(chunk_) > 0) {  // The checksum comes last.
  }
  return std::nullopt;
}

std::string TarReader::content() {
  if (size_ > memory_budget() / 2) {
    fail("{} unpacks to more than half of this machine's memory", path_);
  }
  std::string content(size_, '\0');
  require(archive_read_data(archive_.get(), content.data(), content.size()) == size_);
  return content;
}

}  // namespace stoker
