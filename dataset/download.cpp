#include <stoker/dataset/internal/download.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>

#include <curl/curl.h>
#include <openssl/sha.h>

#include <array>
#include <memory>

namespace stoker {
namespace {

struct Body {
  std::string bytes;
  std::size_t limit;
};

std::size_t append(const char* data, std::size_t /*one*/, std::size_t count, void* target) {
  auto& body = *static_cast<Body*>(target);
  if (count > body.limit - body.bytes.size()) return 0;
  body.bytes.append(data, count);
  return count;
}

/// No exception may pass through libcurl.
int is_interrupted(void* interruption, curl_off_t /*total*/, curl_off_t /*done*/,
                   curl_off_t /*upload_total*/, curl_off_t /*uploaded*/) {
  try {
    detail::check_interrupt();
    return 0;
  } catch (...) {
    *static_cast<std::exception_ptr*>(interruption) = std::current_exception();
    return 1;
  }
}

std::string sha256(const std::string& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const auto byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

/// Without any user name and password.
std::string shown(const std::string& url) {
  const auto host = url.find("//") + 2;
  const auto at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.substr(0, host) + url.substr(at + 1);
}

}  // namespace

void download(const std::string& url, const RemoteFile& expected,
              const std::filesystem::path& target) {
  AtomicFile file(target);
  Body body{.limit = static_cast<std::size_t>(expected.bytes)};
  body.bytes.reserve(body.limit);
  std::array<char, CURL_ERROR_SIZE> reason{};
  const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = owner.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 60L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  std::exception_ptr interruption;
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_interrupted);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &interruption);
  const auto status = curl_easy_perform(curl);
  if (interruption) std::rethrow_exception(interruption);
  if (status != CURLE_OK && status != CURLE_WRITE_ERROR) {
    fail("cannot download {}: {}; you can put the file into {} yourself", shown(url),
         reason[0] != '\0' ? reason.data() : curl_easy_strerror(status), target.parent_path());
  }
  if (status == CURLE_WRITE_ERROR || sha256(body.bytes) != expected.sha256) {
    fail("{} does not match its published size and checksum, so it was not kept", shown(url));
  }
  file.write(body.bytes);
  file.commit();
}

}  // namespace stoker
