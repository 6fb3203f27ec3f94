#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace stoker {

struct RemoteFile {
  std::string name;
  std::int64_t bytes;
  std::string sha256;
};

/// Fetches `url` over HTTP or HTTPS. `target` appears only if the size and checksum are right.
void download(const std::string& url, const RemoteFile& expected,
              const std::filesystem::path& target);

}  // namespace stoker
