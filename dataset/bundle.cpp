#include <stoker/dataset/internal/archive_reader.h>
#include <stoker/dataset/internal/bundle.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

namespace stoker {

namespace fs = std::filesystem;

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

  ArchiveReader tar(file_blob(path));
  std::int64_t room = memory_budget() / 2;
  while (const auto member = tar.next()) {
    const std::string name = fs::path(member->name).filename();
    if (!wanted(name)) continue;
    if (files.contains(name)) fail("{} holds two files named {}", path, name);
    room -= member->size;
    if (room < 0) fail("{} unpacks to more than half of this machine's memory", path);
    files[name] = tar.content();
  }
  return files;
}

}  // namespace stoker
