#include <stoker/dataset/internal/download.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/storage/http.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>

#include <openssl/sha.h>

#include <array>
#include <format>

namespace stoker {
namespace {

std::string sha256(const std::string& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const auto byte : digest) text += std::format("{:02x}", byte);
  return text;
}

}  // namespace

void download(const std::string& url, const RemoteFile& expected,
              const std::filesystem::path& target) {
  AtomicFile file(target);
  const std::string name = without_credentials(url);
  std::string body;
  try {
    http::get({url, name}, [&](const auto& /*response*/, std::string_view bytes) {
      return std::ssize(body.append(bytes)) <= expected.bytes;
    });
  } catch (const Interruption&) {
    throw;
  } catch (const Error& error) {
    fail("{}; you can put the file into {} yourself", error.what(), target.parent_path());
  }
  if (sha256(body) != expected.sha256) {
    fail("{} does not match its published size and checksum, so it was not kept", name);
  }
  file.write(body);
  file.commit();
}

}  // namespace stoker
