#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>

#include <dirent.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace stoker {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path) {
  fail("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

}  // namespace

InputFile::InputFile(fs::path path)
    : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe"), gzclose) {
  if (!file_) fail_with_errno("read", path_);
  gzbuffer(file_.get(), 1 << 17);
}

std::int64_t InputFile::read(std::span<std::byte> target) {
  const auto count = gzfread(target.data(), 1, target.size(), file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_with_errno("read", path_);
  if (status == Z_BUF_ERROR) fail("{} is cut short: its gzip stream ends early", path_);
  if (status != Z_OK) fail("{} is damaged: its gzip stream does not unpack", path_);
  return static_cast<std::int64_t>(count);
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_with_errno("read", path);
  if (!is_regular_file(path)) fail("cannot read {}: it is not a file", path);
  std::string content(file_size(path), '\0');
  if (!file.read(content.data(), std::ssize(content))) fail("{} was cut short while read", path);
  return content;
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      partial_(path_.parent_path() / ("." + path_.filename().string() + ".partial")),
      file_(std::fopen(partial_.c_str(), "wbe"), std::fclose) {
  if (!file_) fail_with_errno("write", path_);
}

AtomicFile::~AtomicFile() {
  if (file_) unlink(partial_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) {
    fail_with_errno("write", path_);
  }
}

void AtomicFile::commit() {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 ||
      std::rename(partial_.c_str(), path_.c_str()) != 0) {
    fail_with_errno("write", path_);
  }
  file_.reset();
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
