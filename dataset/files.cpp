#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

namespace stoker {

namespace fs = std::filesystem;

namespace {

void write_to(std::FILE* file, std::span<const std::byte> bytes, const fs::path& name) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file) != 1) {
    fail_with_errno("write", name);
  }
}

}  // namespace

void fail_with_errno(std::string_view action, const fs::path& path) {
  fail("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
RandomAccessFile::RandomAccessFile(const char* path)
    : path_(path), descriptor_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno("read", path);
}

RandomAccessFile::~RandomAccessFile() { close(descriptor_); }

std::int64_t RandomAccessFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("read", path_);
  if (!S_ISREG(status.st_mode)) fail("cannot read {}: it is not a file", path_);
  return status.st_size;
}

void RandomAccessFile::read(std::int64_t offset, std::span<std::byte> target) const {
  while (!target.empty()) {
    const auto count = TEMP_FAILURE_RETRY(pread(descriptor_, target.data(), target.size(), offset));
    if (count < 0) fail_with_errno("read", path_);
    if (count == 0) fail("{} was cut short while read", path_);
    offset += count;
    target = target.subspan(count);
  }
}

void RandomAccessFile::drop_from_page_cache() const {
  // Pages that are still to be written would stay.
  sync_file_range(descriptor_, 0, 0,
                  SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

std::string RandomAccessFile::head(std::int64_t most) const {
  std::string content(std::min(size(), most), '\0');
  read(0, std::as_writable_bytes(std::span(content)));
  return content;
}

std::string read_file(const fs::path& path) {
  return RandomAccessFile(path.c_str()).head(INT64_MAX);
}

fs::path partial_path(const fs::path& path) {
  return path.parent_path() / ("." + path.filename().string() + ".partial");
}

SpoolFile::SpoolFile(fs::path neighbour)
    : neighbour_(std::move(neighbour)), file_(nullptr, std::fclose) {
  std::string name = partial_path(neighbour_).string() + "XXXXXX";
  file_.reset(fdopen(mkostemp(name.data(), O_CLOEXEC), "w+b"));
  if (!file_) fail_with_errno("write beside", neighbour_);
  unlink(name.c_str());
}

void SpoolFile::write(std::span<const std::byte> bytes) {
  write_to(file_.get(), bytes, neighbour_);
}

void SpoolFile::rewind() {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) fail_with_errno("write", neighbour_);
}

void SpoolFile::read(std::span<std::byte> target) {
  if (!target.empty() && std::fread(target.data(), target.size(), 1, file_.get()) != 1)
    fail_with_errno("write", neighbour_);
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      partial_(partial_path(path_)),
      file_(std::fopen(partial_.c_str(), "wbe"), std::fclose) {
  if (!file_) fail_with_errno("write", path_);
}

AtomicFile::~AtomicFile() {
  if (file_) unlink(partial_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) { write_to(file_.get(), bytes, path_); }

void AtomicFile::commit(const std::function<void(const fs::path&)>& check) {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0)
    fail_with_errno("write", path_);
  if (check) check(partial_);
  if (std::rename(partial_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
  file_.reset();
}

void sync_folder(const fs::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(folder.c_str()), closedir);
  if (directory) fsync(dirfd(directory.get()));
}

FolderLock::FolderLock(const fs::path& folder, bool wait) {
  std::error_code error;
  create_directories(folder, error);
  if (error) fail("cannot create the folder {}: {}", folder, error.message());
  DIR* directory = opendir(folder.c_str());
  if (directory == nullptr) fail_with_errno("open", folder);
  folder_ = std::shared_ptr<DIR>(directory, closedir);
  if (access(folder.c_str(), W_OK) != 0) fail_with_errno("write to", folder);
  // A file system without locks, as some network ones are, must not stop the work.
  held_ = flock(dirfd(directory), LOCK_EX | (wait ? 0 : LOCK_NB)) == 0 || errno != EWOULDBLOCK;
}

}  // namespace stoker
