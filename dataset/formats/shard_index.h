#pragma once

#include <stoker/dataset/storage/storage.h>

#include <optional>

namespace stoker {

/// A tar member's name, as WebDataset parts it at the first dot after the last slash. Members with
/// one key are one sample.
struct MemberName {
  enum class Use : std::uint8_t { Image, OtherImage, Mask, Label, Other };

  std::string key;
  std::string extension;  // In lower case.
  Use use;

  /// None for clutter, and for a name with no dot.
  static std::optional<MemberName> of(const std::string& name);
};

/// The number in a .cls member. `origin` names that.
std::int32_t label_in(std::string_view content, const std::string& origin);

/// Where the members of one shard's samples are, wherever they lie in it.
struct ShardIndex {
  struct Stretch {
    std::int64_t offset = -1;  // -1 if the sample has no such member.
    std::int64_t size = 0;
  };
  /// In `members`, beside the extensions of the others.
  static constexpr const char* image = ".image";
  static constexpr const char* mask = ".mask";
  static constexpr const char* label = ".cls";

  NameList names;  // Of each sample's image, or else its key. They are in the order of their first
                   // members.
  std::vector<std::int32_t> labels;  // From .cls members; -1 for none.
  std::map<std::string, std::vector<Stretch>> members;
  std::string
      left_out;      // The extensions of members that belong to no sample, as a list for people.
  std::string seal;  // Tells the shard from others, at the cost of one read.

  /// Goes through all of an unpacked shard.
  static ShardIndex scan(const BlobPtr& shard);
  static std::string seal_of(const Blob& shard);

  std::string save() const;
  /// None if it is of another version, or damaged.
  static std::optional<ShardIndex> load(std::string_view saved);
};

struct Shard : ShardIndex {
  BlobPtr blob;
  bool has_index_beside = false;
  std::shared_ptr<const std::vector<std::string>> classes =
      {};  // Its set's own names for its labels.

  /// Throws if its label is not what a remote index said, as when the shard has been edited since.
  void confirm_label(std::int64_t sample) const;

  std::string name(std::int64_t sample) const {
    return blob->name() + '/' + std::string(names[sample]);
  }
};

using Shards = std::vector<Shard>;

/// Each by the index that lies beside it or in the disk cache, or else by a scan.
Shards index_shards(const FileList& files);

/// NAME.tar.index
std::string index_beside(const std::string& shard);

}  // namespace stoker
