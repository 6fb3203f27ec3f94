#include <stoker/dataset/internal/archive_reader.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>
#include <stoker/device/resources.h>
#include <stoker/device/shape.h>

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <cstring>

namespace stoker {

constexpr std::int64_t block_size = 512;

// Through InputFile, which checks the gzip checksum where libarchive would not.
ArchiveReader::ArchiveReader(BlobPtr blob, Kind kind)
    : file_(std::move(blob)), kind_(kind), archive_(archive_read_new(), archive_read_free) {
  archive* reader = archive_.get();
  if (kind == Kind::Zip) {
    archive_read_support_format_zip_seekable(reader);
    archive_read_set_seek_callback(
        reader, [](archive* /*reader*/, void* self, la_int64_t offset, int from) {
          InputFile& file = static_cast<ArchiveReader*>(self)->file_;
          file.seek(std::clamp(offset + (from == SEEK_SET   ? 0
                                         : from == SEEK_CUR ? file.position()
                                                            : file.blob().size()),
                               0L, file.blob().size()));
          return file.position();
        });
  } else {
    archive_read_support_format_tar(reader);
    archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
  }
  const auto read = [](archive* /*reader*/, void* self, const void** data) -> la_ssize_t {
    auto& own = *static_cast<ArchiveReader*>(self);
    try {
      const auto bytes = own.file_.next();
      *data = bytes.data();
      return std::ssize(bytes);
    } catch (...) {
      own.error_ = std::current_exception();
      return -1;
    }
  };
  const auto skip = [](archive* /*reader*/, void* self, la_int64_t bytes) -> la_int64_t {
    InputFile& file = static_cast<ArchiveReader*>(self)->file_;
    bytes = file.is_compressed() ? 0 : std::min(bytes, file.blob().size() - file.position());
    file.seek(file.position() + bytes);
    return bytes;
  };
  require(archive_read_open2(reader, this, nullptr, read, skip, nullptr) == ARCHIVE_OK);
}

void ArchiveReader::require(bool succeeded) const {
  if (error_) std::rethrow_exception(error_);
  if (succeeded) return;
  const char* reason = archive_error_string(archive_.get());
  fail("{} is damaged or cut short: {}", name(), reason != nullptr ? reason : "it ends early");
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  detail::check_interrupt();
  // libarchive gives names in the thread's locale, and none at all if that cannot spell them.
  static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<__locale_struct, locale_t (*)(locale_t)> earlier(uselocale(utf8),
                                                                         uselocale);
  archive_entry* entry = nullptr;
  for (int status = 0;
       (status = archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF;) {
    require(status >= ARCHIVE_WARN && archive_entry_pathname(entry) != nullptr);
    const char* link = archive_entry_hardlink(entry);
    Member member{archive_entry_pathname(entry), archive_entry_size(entry),
                  archive_filter_bytes(archive_.get(), 0), link != nullptr ? link : "",
                  kind_ == Kind::Tar ||
                      std::strstr(archive_format_name(archive_.get()), "uncompressed") != nullptr};
    if (archive_entry_sparse_count(entry) > 0)
      fail("{} has the sparse member {}; pack it without --sparse", name(), member.name);
    size_ = member.size;
    require(size_ >= 0 && size_ < INT64_MAX / 2);
    end_ = member.offset + round_up(size_, block_size);
    if (archive_entry_filetype(entry) == AE_IFLNK) member.offset = -1;
    if (archive_entry_filetype(entry) != AE_IFDIR) return member;
  }
  // libarchive takes the end of the file for a tar's end marker.
  require(kind_ == Kind::Zip || archive_filter_bytes(archive_.get(), 0) >= end_ + block_size);
  while (file_.is_compressed() && !file_.next().empty()) {  // The checksum comes last.
  }
  return std::nullopt;
}

void ArchiveReader::read_content(const std::function<void(std::string_view)>& take) {
  const void* data = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  for (int status = 0;
       (status = archive_read_data_block(archive_.get(), &data, &size, &offset)) != ARCHIVE_EOF;) {
    require(status == ARCHIVE_OK);
    take({static_cast<const char*>(data), size});
  }
}

std::string ArchiveReader::content() {
  if (size_ > 64 << 20 && size_ > memory_budget() / 2)
    fail("{} unpacks to more than half of this machine's memory", name());
  std::string content;
  read_content([&](std::string_view bytes) { content += bytes; });
  return content;
}

}  // namespace stoker
