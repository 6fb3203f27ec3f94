#pragma once

#include <stoker/dataloader/cursor.h>
#include <stoker/dataloader/internal/rules.h>

/// The JSON of states. Each kind has a version, and whatever a release wrote must go on loading.
namespace stoker::detail {

/// Writes and reads the states of one loader.
class StateFormat {
 public:
  /// It may read a little of the data.
  explicit StateFormat(const Rules& rules);

  std::string write(const Cursor& cursor) const;
  /// Throws if the text is no state, or is that of other data or settings.
  Cursor read(std::string_view text) const;

 private:
  using Facts = std::vector<std::pair<std::string, std::string>>;

  Facts data_;
  Facts settings_;
};

/// That of a `MultiDeviceIterator`.
struct FeedState {
  std::string loader;               // Before the first round that some device has yet to take.
  std::vector<std::int64_t> taken;  // By each device, from there on.
  std::string dealing = {};         // What gives those counts their meaning.

  std::string write() const;
  static FeedState read(std::string_view text);
};

}  // namespace stoker::detail
