#pragma once

#include <stoker/device/backend.h>
#include <stoker/device/remote/protocol.h>

#include <atomic>
#include <unordered_map>

namespace stoker::remote {

/// What a server's clients may take, each and all together.
struct Allowance {
  std::int64_t each;
  std::atomic<std::int64_t> left_for_all;
};

/// One client's buffers, by its own ids. None ever shows a byte that this client did not put there.
class ClientMemory {
 public:
  ClientMemory(Backend& backend, Allowance& allowance) : backend_(backend), allowance_(allowance) {}
  ClientMemory(const ClientMemory&) = delete;
  ClientMemory& operator=(const ClientMemory&) = delete;
  ~ClientMemory() { refund(charged_); }

  /// Throws if that would pass a limit.
  void charge(std::int64_t bytes);
  void refund(std::int64_t bytes);

  void allocate(Id id, std::int64_t bytes);
  void release(Id id);
  void write(Place target, std::string_view bytes);
  /// Throws unless the buffer has so many bytes from there on.
  Binding bind(Place place, std::int64_t bytes = 0);

 private:
  struct Entry {
    std::int64_t bytes;
    std::shared_ptr<Buffer> buffer = {};  // From its first use on.
  };

  Entry& entry_at(Place place, std::int64_t bytes);
  void finish_upload();

  Backend& backend_;
  Allowance& allowance_;
  std::int64_t charged_ = 0;
  std::unordered_map<Id, Entry> entries_;

  // A new buffer that is being written from its start needs no zeros, and is uploaded as a loader's
  // batch is, beside the computation.
  Entry* uploading_ = nullptr;
  std::shared_ptr<Buffer> staging_;
  std::int64_t staged_ = 0;
};

}  // namespace stoker::remote
