#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/storage/blob.h>
#include <stoker/dataset/storage/patience.h>
#include <stoker/dataset/storage/shelf.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/shape.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <print>
#include <tuple>
#include <vector>

namespace stoker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t checksum_size = 16;
constexpr std::int64_t disk_block = 4096;
/// This file holds the bytes in use. Its first byte is locked to change them, and others to claim.
constexpr const char* ledger = "ledger";

std::string checksum_of(const std::string& key, std::string_view content) {
  return Digest().add(key).add(content).text();
}

}  // namespace

fs::path user_cache_folder() {
  if (const fs::path cache = environment("XDG_CACHE_HOME"); cache.is_absolute())
    return cache / "stoker";
  const fs::path home = environment("HOME");
  return home.is_absolute() ? home / ".cache/stoker" : fs::path();
}

Shelf::Shelf(const DiskCacheOptions& options)
    : folder_(options.folder.empty() ? user_cache_folder() : absolute(options.folder)),
      limit_(folder_.empty() ? 0 : options.bytes) {
  if (options.bytes < 0) fail("the disk cache's size is {}, and cannot be negative", options.bytes);
  folder_ /= "stoker-cache-1";  // Of its own, since anything in it may be deleted.
}

bool Shelf::is_usable() {
  if (limit_ > 0 && !is_prepared_) {
    std::error_code ignored;
    create_directories(folder_.parent_path(), ignored);
    mkdir(folder_.c_str(), S_IRWXU);  // The data may be private.
    if (access(folder_.c_str(), W_OK) != 0) give_up();
    is_prepared_ = true;
  }
  return limit_ > 0 && !has_failed_;
}

void Shelf::give_up() {
  static std::atomic<bool> has_told = false;
  has_failed_ = true;
  if (has_told.exchange(true)) return;
  std::print(stderr, "stoker: the disk cache {} cannot be written to ({}), so it is bypassed\n",
             folder_.string(), std::generic_category().message(errno));
}

fs::path Shelf::path_of(const std::string& key) const {
  return folder_ / (Digest().add(key).text() + Digest().add(1).add(key).text());
}

std::optional<std::string> Shelf::get(const std::string& key) const {
  const auto path = path_of(key);
  if (limit_ == 0 || utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) return std::nullopt;
  try {
    std::string content = read_file(path);
    const auto size = content.size() - std::min(content.size(), checksum_size);
    const std::string checksum = content.substr(size);
    content.resize(size);
    if (checksum == checksum_of(key, content)) return content;
  } catch (const Error&) {
    return std::nullopt;  // Another process has just evicted it.
  }
  return std::nullopt;
}

bool Shelf::read(const std::string& key, std::int64_t offset, std::span<std::byte> target) const {
  const int file = open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const auto count = TEMP_FAILURE_RETRY(pread(file, target.data(), target.size(), offset));
  if (count > 0 && offset == 0) futimens(file, nullptr);  // Once in each pass is enough.
  close(file);
  return count == std::ssize(target);
}

bool Shelf::put(const std::string& key, std::string_view content) {
  const auto bytes = round_up(std::ssize(content) + std::int64_t{checksum_size}, disk_block);
  if (bytes > limit_ / 2 || !is_usable()) return false;
  const auto path = path_of(key);
  std::string partial = path.string() + ".XXXXXX";
  std::FILE* file = reserve(bytes) ? fdopen(mkostemp(partial.data(), O_CLOEXEC), "wb") : nullptr;
  const auto write = [&](std::string_view part) {
    return std::fwrite(part.data(), 1, part.size(), file) == part.size();
  };
  const bool is_written = file != nullptr && write(content) && write(checksum_of(key, content));
  if (file != nullptr && std::fclose(file) == 0 && is_written &&
      std::rename(partial.c_str(), path.c_str()) == 0) {
    return true;
  }
  // It may have been evicted before it was whole, or the user may have deleted the folder.
  errno == ENOENT ? is_prepared_.store(false) : give_up();
  unlink(partial.c_str());
  return false;
}

std::shared_ptr<int> Shelf::lock(std::int64_t place) const {
  const auto set = [place](int file, short type) {
    struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
    return fcntl(file, F_OFD_SETLK, &range) == 0 || errno != EAGAIN;
  };
  const int file =
      open((folder_ / ledger).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return nullptr;
  std::shared_ptr<int> held(new int(file), [set](const int* own) {
    set(*own, F_UNLCK);  // A forked child may share the descriptor.
    close(*own);
    delete own;
  });
  using namespace std::chrono_literals;
  for (auto waited = 0us; !set(file, F_WRLCK) && waited < 5min;) {
    const auto step = std::clamp<std::chrono::microseconds>(waited / 8, 50us, 20ms);
    wait_patiently(step);
    waited += step;
  }
  return held;
}

std::shared_ptr<void> Shelf::claim(const std::string& key) {
  return is_usable() ? lock(1 + static_cast<std::int64_t>(std::hash<std::string>()(key) >> 2))
                     : nullptr;
}

bool Shelf::reserve(std::int64_t bytes) const {
  const auto file = lock(0);
  if (!file) return false;
  // It leaves some of the disk to the run's own files.
  constexpr std::int64_t kept_free = 1 << 30;
  std::error_code unknown;
  const auto free = static_cast<std::int64_t>(
      std::min<std::uintmax_t>(space(folder_, unknown).available, INT64_MAX / 4));
  std::int64_t used = -1;
  if (pread(*file, &used, sizeof(used), 0) != sizeof(used) || used < 0 || used > INT64_MAX / 4)
    used = evict_down_to(limit_);
  const auto room = std::min(limit_, std::max(used + free - kept_free, (used + free) / 2));
  if (used + bytes > room) used = evict_down_to(room - std::max(bytes, room / 10));
  used += bytes;
  return pwrite(*file, &used, sizeof(used), 0) == sizeof(used);
}

std::int64_t Shelf::evict_down_to(std::int64_t bytes) const {
  std::vector<std::tuple<fs::file_time_type, std::int64_t, std::string>> entries;
  std::int64_t used = 0;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder_, gone)) {
    const auto size = static_cast<std::int64_t>(entry.file_size(gone));
    if (gone || entry.path().filename() == ledger) continue;
    entries.emplace_back(entry.last_write_time(gone), round_up(size, disk_block),
                         entry.path().filename());
    used += round_up(size, disk_block);
  }
  std::ranges::sort(entries);
  for (const auto& [time, size, name] : entries) {
    if (used > bytes && remove(folder_ / name, gone)) used -= size;
  }
  return used;
}

}  // namespace stoker
