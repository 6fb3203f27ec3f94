#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// Millions of strings, at eight bytes each beyond their characters.
class NameList {
 public:
  void push_back(std::string_view name) {
    characters_ += name;
    ends_.push_back(characters_.size());
  }

  void pop_back() {
    ends_.pop_back();
    characters_.resize(ends_.empty() ? 0 : ends_.back());
  }

  /// All of them, end to end.
  std::string_view characters() const { return characters_; }
  std::int64_t size() const { return std::ssize(ends_); }
  std::string_view operator[](std::int64_t i) const {
    const auto begin = i > 0 ? ends_[i - 1] : 0;
    return {characters_.data() + begin, ends_[i] - begin};
  }

 private:
  std::string characters_;
  std::vector<std::size_t> ends_;
};

/// What systems and tools leave among data, such as .DS_Store, ._x.jpg and __MACOSX.
inline bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "lost+found" ||
         name == "$RECYCLE.BIN" || name == "System Volume Information";
}

/// What follows the last dot, or nothing.
inline std::string_view extension_of(std::string_view name) {
  const auto dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : name.substr(dot + 1);
}

}  // namespace stoker
