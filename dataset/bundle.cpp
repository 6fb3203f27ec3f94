#include <stoker/dataset/internal/bundle.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <archive.h>
#include <archive_entry.h>

#include <exception>
#include <memory>
#include <vector>

namespace stoker {

namespace fs = std::filesystem;

namespace {

/// Gives libarchive its bytes through zlib, which checks the gzip checksum where it would not.
struct Feed {
  InputFile file;
  std::vector<std::byte> chunk = std::vector<std::byte>(1 << 17);
  std::exception_ptr error = nullptr;

  static la_ssize_t read(archive* /*reader*/, void* self, const void** data) {
    auto& feed = *static_cast<Feed*>(self);
    *data = feed.chunk.data();
    try {
      return feed.file.read(feed.chunk);
    } catch (...) {
      feed.error = std::current_exception();
      return -1;
    }
  }
};

}  // namespace

std::map<std::string, std::string> read_bundle(
    const fs::path& path, const std::function<bool(const std::string&)>& wanted) {
  std::map<std::string, std::string> files;
  if (is_directory(path)) {
    for (const auto& entry : fs::directory_iterator(path)) {
      const std::string name = entry.path().filename();
      if (wanted(name)) files[name] = read_file(entry.path());
    }
    return files;
  }

  Feed feed{InputFile(path)};
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(), archive_read_free);
  archive* reader = owner.get();
  const auto require = [&](bool succeeded) {
    if (feed.error) std::rethrow_exception(feed.error);
    if (succeeded) return;
    const char* reason = archive_error_string(reader);
    fail("{} is damaged or cut short: {}", path, reason != nullptr ? reason : "it ends early");
  };

  archive_read_support_format_tar(reader);
  require(archive_read_open(reader, &feed, nullptr, Feed::read, nullptr) == ARCHIVE_OK);
  archive_entry* entry = nullptr;
  std::int64_t room = memory_budget() / 2;
  for (int status = 0; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    require(status >= ARCHIVE_WARN && archive_entry_pathname(entry) != nullptr);
    const std::string name = fs::path(archive_entry_pathname(entry)).filename();
    if (!wanted(name)) continue;
    if (files.contains(name)) fail("{} holds two files named {}", path, name);
    const auto size = archive_entry_size(entry);
    room -= size;
    if (room < 0) fail("{} unpacks to more than half of this machine's memory", path);
    auto& content = files[name];
    content.resize(size);
    require(archive_read_data(reader, content.data(), content.size()) == size);
  }
  while (feed.file.read(feed.chunk) > 0) {  // The checksum comes last.
  }
  return files;
}

}  // namespace stoker
