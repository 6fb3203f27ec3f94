#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/safetensors.h>
#include <stoker/dataset/storage/http.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/shelf.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/pretrained.h>

#include <algorithm>
#include <format>

namespace stoker {
namespace {

struct HubFile {
  std::string repository;
  std::string revision;
  std::string name;

  static HubFile named(std::string_view location) {
    const auto halves = split_at(location.substr(3), '@');
    const auto parts = split_at(halves[0], '/');
    // They become names of folders.
    const auto is_plain = [](std::string_view part) {
      return !part.empty() && part[0] != '.' && std::ranges::all_of(part, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
      });
    };
    if (halves.size() > 2 || parts.size() < 2 || !std::ranges::all_of(parts, is_plain) ||
        (halves.size() == 2 && !is_plain(halves[1]))) {
      fail(
          "'{}' must be hf:OWNER/MODEL, perhaps with /FILE and @REVISION, as in "
          "hf:timm/resnet18.a1_in1k",
          location);
    }
    const auto length = parts[0].size() + 1 + parts[1].size();
    return {std::string(halves[0].substr(0, length)),
            std::string(halves.size() == 2 ? halves[1] : "main"),
            std::string(parts.size() > 2 ? halves[0].substr(length + 1) : "model.safetensors")};
  }

  http::Request request() const {
    std::string hub = environment("HF_ENDPOINT");
    if (hub.empty()) hub = "https://huggingface.co";
    if (hub.ends_with('/')) hub.pop_back();
    const auto url = std::format("{}/{}/resolve/{}/{}", hub, repository, revision, name);
    http::Request request{url, without_credentials(url)};
    // libcurl does not pass this header on to another host.
    if (const auto token = environment("HF_TOKEN"); !trimmed(token).empty())
      request.headers.push_back(std::format("Authorization: Bearer {}", trimmed(token)));
    return request;
  }
};

}  // namespace

std::filesystem::path find_weights(const std::string& location,
                                   const std::function<void(const std::string&)>& notify) {
  if (!location.starts_with("hf:")) return location;
  const auto wanted = HubFile::named(location);
  if (user_cache_folder().empty())
    fail("there is no cache folder to download into; set XDG_CACHE_HOME");
  auto path = user_cache_folder() / "hub" / wanted.repository / wanted.revision / wanted.name;
  if (exists(path)) return path;
  const FolderLock lock(path.parent_path(), true);  // Of several processes, one downloads.
  if (exists(path)) return path;
  if (notify) notify(std::format("Downloading {} into {}", location, path.parent_path().string()));
  AtomicFile file(path);
  try {
    http::get(wanted.request(), [&](const auto& /*response*/, std::string_view bytes) {
      file.write(bytes);
      return true;
    });
  } catch (const http::Refusal& refusal) {
    fail("{}; is the name right, and does the model have safetensors? A private one needs HF_TOKEN",
         refusal.what());
  }
  file.commit([](const auto& whole) { load_safetensors(whole); });  // And not a proxy's page.
  return path;
}

}  // namespace stoker
