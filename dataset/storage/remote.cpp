#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/remote.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <mutex>
#include <random>

namespace stoker {
namespace {

/// A typing mistake should fail soon, and a run should outlast a server's restart.
constexpr int attempts_to_open = 4;
constexpr int attempts_to_read = 10;
constexpr std::int64_t largest_file = std::int64_t{1} << 44;

std::string plain_tag(std::string_view tag) {
  std::string plain(tag);
  std::erase(plain, '"');
  return plain;
}

std::string tag_of(const http::Response& response) {
  return plain_tag(response.header(response.headers.contains("etag") ? "etag" : "last-modified"));
}

}  // namespace

class RemoteObject::Ranges final : public Blob {
 public:
  explicit Ranges(const RemoteObject& object)
      : Blob(object.identity(), object.size_), object_(object) {}

 private:
  void fetch(std::int64_t offset, std::span<std::byte> target) const override {
    const auto range = std::format("{}-{}", offset, offset + std::ssize(target) - 1);
    const auto expected = std::format("bytes {}/{}", range, size());
    const bool is_all = std::ssize(target) == size();
    object_.get(range, [&](const http::Response& response, std::string_view bytes) {
      if ((response.header("content-range") != expected && !(is_all && response.status == 200)) ||
          bytes.size() > target.size()) {
        fail("{} was changed while read, or its server sends other bytes than were asked for",
             name());
      }
      target = {std::ranges::copy(bytes_of(bytes), target.begin()).out, target.end()};
      return true;
    });
    if (!target.empty()) fail("{} was cut short while read", name());
  }

  RemoteObject object_;
};

RemoteObject::RemoteObject(std::string location, std::shared_ptr<const Bucket> bucket,
                           std::string_view stamp, bool is_patient)
    : location_(std::move(location)), bucket_(std::move(bucket)) {
  if (stamp.empty()) {
    probe(is_patient ? attempts_to_read : attempts_to_open);
  } else {
    size_ = whole_number(stamp.substr(0, stamp.find(' '))).value_or(0);
    tag_ = stamp.substr(stamp.find(' ') + 1);
  }
  if (size_ > largest_file)
    fail("{} is said to have {} bytes, and the limit is 16 TiB", identity().name, size_);
}

std::string RemoteObject::stamp_of(std::int64_t size, std::string_view tag) {
  return std::format("{} {}", size, plain_tag(tag));
}

/// With a GET, since a signed address allows no HEAD.
void RemoteObject::probe(int attempts) {
  try {
    const auto response = send("0-0", attempts, [](const auto& answer, std::string_view bytes) {
      return answer.status == 206 && bytes.size() == 1;
    });
    const std::string range = response.header("content-range");
    if (response.status == 206)
      size_ = whole_number(range.substr(range.rfind('/') + 1)).value_or(-1);
    tag_ = tag_of(response);
  } catch (const http::Refusal& refusal) {
    if (refusal.response->status != 416) throw;
    size_ = 0;
  }
}

Blob::Identity RemoteObject::identity() const {
  // With no tag, nothing says that what an earlier process kept is still right.
  static const auto this_process =
      std::format("{} {}", std::random_device()(), std::random_device()());
  return {.name = without_credentials(location_),
          .version = std::format("{} {} {} {}", bucket_ ? bucket_->identity() : "", location_,
                                 size_, tag_.empty() ? this_process : tag_),
          .is_slow = true};
}

http::Response RemoteObject::send(const std::string& range, int attempts,
                                  const http::Sink& sink) const {
  http::Request request{.name = without_credentials(location_), .attempts = attempts};
  if (!range.empty()) request.headers.push_back("Range: bytes=" + range);
  if (bucket_) return bucket_->get(request, Bucket::key_of(location_), "", sink);
  try {
    {
      const std::scoped_lock lock(shortcut_->mutex);
      request.url = shortcut_->url;
    }
    if (!request.url.empty()) return http::get(request, sink);
  } catch (const http::Refusal& refusal) {
    if (refusal.response->status / 100 != 4) throw;  // Else it may have expired.
  }
  request.url.clear();
  for (const char c : location_) request.url += c == ' ' ? "%20" : std::string(1, c);
  http::Response response = http::get(request, sink);
  const std::scoped_lock lock(shortcut_->mutex);
  shortcut_->url = response.redirected_to;
  return response;
}

void RemoteObject::get(const std::string& range, const http::Sink& sink) const {
  send(range, attempts_to_read, [&](const http::Response& response, std::string_view bytes) {
    if (!tag_.empty() && tag_of(response) != tag_)
      fail("{} was changed while read", without_credentials(location_));
    return sink(response, bytes);
  });
}

BlobPtr RemoteObject::blob() const { return std::make_shared<Ranges>(*this); }

Producer RemoteObject::producer() const {
  return [object = *this](const auto& take) {
    object.get("", [&](const auto& /*response*/, std::string_view bytes) {
      take(bytes);
      return true;
    });
  };
}

}  // namespace stoker
