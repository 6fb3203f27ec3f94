#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/internal/tar_reader.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace stoker {
namespace {

namespace fs = std::filesystem;

/// WebDataset also passes over a first part such as __meta__.
bool has_clutter(const std::string& name) {
  if (name.starts_with("__") && name.substr(0, name.find('/')).ends_with("__")) return true;
  return std::ranges::any_of(split_trimmed(name, '/'), [](const auto& part) {
    return part != "." && part != ".." && is_clutter(part);
  });
}

class Indexer {
 public:
  Indexer(const fs::path& path, std::atomic<std::int64_t>& room)
      : tar_(path), room_(room), index_{path} {}

  ShardIndex run() && {
    while (const auto member = tar_.next()) add(*member);
    for (auto& [sample, key, image_name, rival, is_plain] : drafts_) {
      if (!rival.empty()) {
        fail(
            "{} has both {} and {}, which WebDataset takes for one sample, as their names agree up "
            "to the first dot; "
            "rename them, or unpack it",
            index_.path, image_name, rival);
      }
      if (image_name.empty()) {
        fail("{} has a label or a mask for {}, but no image in a format that Stoker reads",
             index_.path, key);
      }
      index_.samples.push_back(sample);
      index_.names.push_back(image_name);
    }
    return std::move(index_);
  }

 private:
  struct Draft {
    ShardIndex::Sample sample;
    std::string key;
    std::string image_name;
    std::string rival;      // Another member with as good a claim to be the image.
    bool is_plain = false;  // Named as in a.jpg, which wins over a.depth.png.
  };

  void add(const TarReader::Member& member) {
    const auto dot = member.name.find('.', member.name.rfind('/') + 1);
    if (dot == std::string::npos || has_clutter(member.name)) return;
    const std::string extension = lower_case(member.name.substr(dot + 1));
    const std::string kind = extension.substr(0, extension.rfind('.'));
    const bool is_image = image::is_image_extension(extension_of(member.name));
    if (!is_image && extension != "cls") {
      index_.unread.insert(extension);
      return;
    }
    if (member.offset < 0) {
      fail("{} has {} as a symbolic link; pack it with tar --dereference", index_.path,
           member.name);
    }
    const auto [place, is_new] = places_.emplace(member.name.substr(0, dot), drafts_.size());
    if (is_new) drafts_.push_back({.key = place->first});
    Draft& draft = drafts_[place->second];
    if (!is_image) {
      require_first(draft.sample.label < 0, member);
      draft.sample.label = static_cast<std::int32_t>(find(member, true).offset);
    } else if (kind == "mask" || kind == "seg" || kind == "segmentation" || kind == "label") {
      require_first(draft.sample.mask.offset < 0, member);
      draft.sample.mask = find(member, false);
    } else {
      add_image(draft, member,
                kind == extension || kind == "image" || kind == "input" || kind == "rgb",
                extension);
    }
  }

  void add_image(Draft& draft, const TarReader::Member& member, bool is_plain,
                 const std::string& extension) {
    const auto stretch = find(member, false);
    if (draft.image_name.empty() || (is_plain && !draft.is_plain)) {
      if (!draft.image_name.empty()) {
        index_.unread.insert(draft.image_name.substr(draft.key.size() + 1));
      }
      draft.sample.image = stretch;
      draft.image_name = member.name;
      draft.is_plain = is_plain;
      draft.rival.clear();
    } else if (is_plain == draft.is_plain) {
      draft.rival = member.name;
    } else {
      index_.unread.insert(extension);
    }
  }

  void require_first(bool is_first, const TarReader::Member& member) const {
    if (!is_first) fail("{} has two members like {} for one sample", index_.path, member.name);
  }

  /// Where the member's content is. A label's value stands in the offset's place.
  ShardIndex::Stretch find(const TarReader::Member& member, bool is_label) {
    ShardIndex::Stretch stretch{member.offset, member.size};
    if (!member.link.empty()) {
      const auto target = by_name_.find(member.link);
      if (target == by_name_.end() ||
          is_label != (lower_case(extension_of(member.link)) == "cls")) {
        fail("{} has {} as a link to a member of another kind; pack it with tar --hard-dereference",
             index_.path, member.name);
      }
      stretch = target->second;
    } else if (is_label) {
      stretch.offset = read_label(member);
    } else if (tar_.is_gzipped()) {
      room_ -= member.size;
      if (room_ < 0) {
        fail("{} and its like unpack to more than a quarter of this machine's memory; gunzip them",
             index_.path);
      }
      stretch.offset = std::ssize(index_.unpacked);
      index_.unpacked += tar_.content();
    }
    return by_name_[member.name] = stretch;
  }

  std::int64_t read_label(const TarReader::Member& member) {
    constexpr std::int64_t longest = 64;
    const auto words =
        split_trimmed(member.size <= longest ? without_byte_order_mark(tar_.content()) : "", '\0');
    const auto label = words.size() == 1 ? whole_number(words[0]) : std::nullopt;
    if (!label || *label >= most_classes) {
      fail("{}: {} does not hold a whole number below {}", index_.path, member.name, most_classes);
    }
    return *label;
  }

  TarReader tar_;
  std::atomic<std::int64_t>& room_;
  ShardIndex index_;
  std::vector<Draft> drafts_;
  std::unordered_map<std::string, std::size_t> places_;
  std::unordered_map<std::string, ShardIndex::Stretch> by_name_;
};

}  // namespace

ShardIndex ShardIndex::of(const fs::path& path, std::atomic<std::int64_t>& room) {
  ShardIndex index = Indexer(path, room).run();
  index.absolute_path = fs::absolute(path);
  return index;
}

void ShardIndex::read(Stretch stretch, std::byte* target) const {
  if (unpacked.empty()) {
    // Opened for each read, so that any number of shards needs few descriptors.
    RandomAccessFile(absolute_path.c_str())
        .read(stretch.offset, {target, static_cast<std::size_t>(stretch.size)});
  } else {
    std::memcpy(target, unpacked.data() + stretch.offset, stretch.size);
  }
}

}  // namespace stoker
