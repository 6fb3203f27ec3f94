#pragma once

#include <stoker/dataset/storage/pieces.h>
#include <stoker/dataset/storage/s3.h>

namespace stoker {

/// A file on a web server or in a bucket.
class RemoteObject {
 public:
  /// `bucket` is null for HTTP. `stamp` is what `stamp_of` gave; with none, the server is asked,
  /// and for as long as in reading if `is_patient`.
  RemoteObject(std::string location, std::shared_ptr<const Bucket> bucket, std::string_view stamp,
               bool is_patient);

  /// All that a listing must keep of an object.
  static std::string stamp_of(std::int64_t size, std::string_view tag);

  Blob::Identity identity() const;
  /// Whether the server hands out parts of it.
  bool has_ranges() const { return size_ >= 0; }
  /// If it does. Each read is one request.
  BlobPtr blob() const;
  /// All of it, in one request.
  Producer producer() const;

 private:
  class Ranges;

  void probe(int attempts);
  /// Throws if the answer is of another version of the file.
  void get(const std::string& range, const http::Sink& sink) const;
  http::Response send(const std::string& range, int attempts, const http::Sink& sink) const;

  std::string location_;
  std::shared_ptr<const Bucket> bucket_;
  /// Where a redirection led. Some servers limit how often they are asked for one.
  struct Shortcut {
    ProcessMutex mutex;
    std::string url;
  };
  std::shared_ptr<Shortcut> shortcut_ = std::make_shared<Shortcut>();
  std::int64_t size_ = -1;
  std::string tag_;  // Its ETag, or else the time of its last change, or nothing.
};

}  // namespace stoker
