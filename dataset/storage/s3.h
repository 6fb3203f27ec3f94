#pragma once

#include <stoker/dataset/storage/http.h>
#include <stoker/dataset/storage/process_mutex.h>

namespace stoker {

/// One bucket, reached as the AWS variables and files say. It never asks an instance's metadata
/// service; with no keys, requests go unsigned.
class Bucket {
 public:
  /// `location` starts with s3://NAME.
  explicit Bucket(std::string_view location);

  /// What follows the bucket's name and its slash.
  static std::string key_of(std::string_view location);
  /// Tells it from buckets of its name on other servers.
  std::string identity() const { return endpoint_ + ' ' + name_; }

  /// `request` lacks the address and the keys. `query` is sorted and encoded.
  http::Response get(http::Request request, const std::string& key, const std::string& query,
                     const http::Sink& sink) const;

  struct Object {
    std::string_view key;
    std::int64_t size;
    std::string_view tag;
  };
  /// Each whose key starts with `prefix`, page by page, until `visit` gives false.
  void list(const std::string& prefix, const std::function<bool(const Object&)>& visit) const;

 private:
  /// What the server or a renewal of the keys may change.
  struct Access {
    std::string region;
    std::string key_id;
    std::string secret;
    std::string token;

    bool operator==(const Access&) const = default;
  };

  static Access find_access();

  std::string name_;
  std::string endpoint_;  // Empty for AWS itself.
  std::string certificates_;
  mutable ProcessMutex mutex_;
  mutable Access access_;
};

/// The values in one section of an AWS file. Those under a line "s3 =" are named as in "s3.NAME".
std::map<std::string, std::string> ini_section(std::string_view text, std::string_view section);

}  // namespace stoker
