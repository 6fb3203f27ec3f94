#pragma once

#include <stoker/dataset/internal/stages.h>

#include <list>
#include <mutex>
#include <optional>
#include <stop_token>

namespace stoker::detail {

/// Throws if it is negative, or too long for a clock to count.
void check_timeout(std::chrono::duration<double> timeout);

/// The samples that are being read, so that a time-out can name the one that is stuck.
class WatchList {
 public:
  struct Entry {
    std::int64_t index;
    Clock::time_point since;
    std::stop_token stop;
  };

  /// Keeps a sample on the list, if there is one, while it lives.
  class Listing {
   public:
    Listing(WatchList* list, std::int64_t index, const std::stop_token& stop);
    Listing(const Listing&) = delete;
    Listing& operator=(const Listing&) = delete;
    ~Listing();

   private:
    WatchList* list_;
    std::list<Entry>::iterator entry_;
  };

  /// One whose pass is over counts only if there is no other.
  std::optional<Entry> oldest();

 private:
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace stoker::detail
