#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/internal/archive_reader.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace stoker {
namespace {

using Stretch = ShardIndex::Stretch;
using MemberUse = MemberName::Use;

constexpr std::int64_t longest_label = 64;

/// WebDataset also passes over a first part such as __meta__.
bool has_clutter(std::string_view name) {
  if (name.starts_with("__") && name.substr(0, name.find('/')).ends_with("__")) return true;
  return std::ranges::any_of(split_at(name, '/'), [](auto part) {
    return part != "." && part != ".." && is_clutter(part);
  });
}

class Indexer {
 public:
  explicit Indexer(const BlobPtr& shard) : tar_(shard), name_(shard->name()) {}

  ShardIndex run() && {
    while (const auto member = tar_.next()) add(*member);
    const bool has_images =
        std::ranges::any_of(drafts_, [](const Draft& draft) { return draft.image != nullptr; });
    for (Draft& draft : drafts_) {
      if (!draft.rival.empty()) {
        fail(
            "{} has both {} and {}, which WebDataset takes for one sample, as their names agree up "
            "to the first dot; rename them, or unpack it",
            name_, draft.image->first, draft.rival);
      }
      if (draft.image == nullptr && (draft.mask.offset >= 0 || (has_images && draft.label >= 0))) {
        fail("{} has a label or a mask for {}, but no image in a format that Stoker reads", name_,
             *draft.key);
      }
      if (draft.image != nullptr || !has_images) {
        add_sample(draft);
      } else {
        for (const auto& [extension, stretch] : draft.others) leave_out(extension);
      }
    }
    for (auto& [extension, stretches] : index_.members) stretches.resize(index_.labels.size());
    index_.left_out = listed(left_out_);
    return std::move(index_);
  }

 private:
  using Named = std::pair<const std::string, Stretch>;

  struct Draft {
    const std::string* key;
    const Named* image = nullptr;
    bool is_plain = false;   // Named as in a.jpg, which wins over a.depth.png.
    std::string rival = {};  // Another member with as good a claim to be the image.
    Stretch mask = {};
    std::int32_t label = -1;
    std::vector<std::pair<std::string, Stretch>> others = {};
  };

  void add(const ArchiveReader::Member& member) {
    constexpr std::size_t most_members = 4096;
    const auto name = MemberName::of(member.name);
    if (!name) return;
    if (member.offset < 0 && name->use == MemberUse::Other) return leave_out(name->extension);
    if (member.offset < 0)
      fail("{} has {} as a symbolic link; pack it with tar --dereference", name_, member.name);
    const auto [place, is_new] = places_.try_emplace(name->key, drafts_.size());
    if (is_new) drafts_.push_back({&place->first});
    Draft& draft = drafts_[place->second];
    const auto require_first = [&](bool is_first) {
      if (!is_first) fail("{} has two members like {} for one sample", name_, member.name);
    };
    const auto [named, is_first] =
        by_name_.try_emplace(member.name, find(member, name->use == MemberUse::Label));
    require_first(is_first);
    if (name->use == MemberUse::Label) {
      require_first(std::exchange(draft.label, static_cast<std::int32_t>(named->second.offset)) <
                    0);
      if (member.link.empty())
        draft.others.emplace_back(ShardIndex::label, Stretch{member.offset, member.size});
    } else if (name->use == MemberUse::Mask) {
      require_first(std::exchange(draft.mask, named->second).offset < 0);
    } else if (name->use == MemberUse::Other) {
      draft.others.emplace_back(name->extension, named->second);
    } else {
      add_image(draft, *named, name->use == MemberUse::Image);
    }
    if (draft.others.size() > most_members)
      fail("{} has more than {} members with the key {}", name_, most_members, name->key);
  }

  static void add_image(Draft& draft, const Named& image, bool is_plain) {
    const Named* loser = &image;
    if (draft.image == nullptr || (is_plain && !draft.is_plain)) {
      loser = std::exchange(draft.image, &image);
      draft.is_plain = is_plain;
      draft.rival.clear();
    } else if (is_plain == draft.is_plain) {
      draft.rival = image.first;
    }
    if (loser != nullptr)
      draft.others.emplace_back(lower_case(loser->first.substr(draft.key->size() + 1)),
                                loser->second);
  }

  void add_sample(const Draft& draft) {
    // Names with dots in them can make each file's extension its own.
    constexpr std::size_t most_kinds = 256;
    const auto place = [&](const std::string& kind, Stretch stretch) {
      auto& stretches = index_.members[kind];
      stretches.resize(index_.labels.size());
      stretches.push_back(stretch);
    };
    if (draft.image != nullptr) place(ShardIndex::image, draft.image->second);
    if (draft.mask.offset >= 0) place(ShardIndex::mask, draft.mask);
    for (const auto& [extension, stretch] : draft.others) {
      if (!index_.members.contains(extension) && index_.members.size() >= most_kinds) {
        fail(
            "{} has members with over {} extensions, such as {}; a sample's key ends at the first "
            "dot of a name",
            name_, most_kinds, extension);
      }
      place(extension, stretch);
    }
    index_.names.push_back(draft.image != nullptr ? draft.image->first : *draft.key);
    index_.labels.push_back(draft.label);
  }

  void leave_out(const std::string& extension) {
    constexpr std::size_t most_told = 20;
    if (left_out_.size() < most_told) left_out_.insert(extension);
  }

  /// Where the member's content is. A label's value stands in the offset's place.
  Stretch find(const ArchiveReader::Member& member, bool is_label) {
    if (member.link.empty()) {
      if (!is_label) return {member.offset, member.size};
      return {
          label_in(member.size <= longest_label ? tar_.content() : "", name_ + ": " + member.name)};
    }
    const auto target = by_name_.find(member.link);
    const auto kind = MemberName::of(member.link);
    if (target == by_name_.end() || !kind || is_label != (kind->use == MemberUse::Label)) {
      fail("{} has {} as a link to a member of another kind; pack it with tar --hard-dereference",
           name_, member.name);
    }
    return target->second;
  }

  ArchiveReader tar_;
  std::string name_;
  ShardIndex index_;
  std::vector<Draft> drafts_;
  std::unordered_map<std::string, std::size_t> places_;
  std::unordered_map<std::string, Stretch> by_name_;
  std::set<std::string> left_out_;
};

}  // namespace

std::optional<MemberName> MemberName::of(const std::string& name) {
  const auto dot = name.find('.', name.rfind('/') + 1);
  if (dot == std::string::npos || dot + 1 == name.size() || name[dot + 1] == '.' ||
      has_clutter(name))
    return std::nullopt;
  const std::string extension = lower_case(name.substr(dot + 1));
  const std::string_view kind = std::string_view(extension).substr(0, extension.rfind('.'));
  const bool is_mask = kind == "mask" || kind == "seg" || kind == "segmentation" || kind == "label";
  const bool is_plain = kind == extension || kind == "image" || kind == "input" || kind == "rgb";
  const Use use = extension == "cls"                               ? Use::Label
                  : !image::is_image_extension(extension_of(name)) ? Use::Other
                  : is_mask                                        ? Use::Mask
                  : is_plain                                       ? Use::Image
                                                                   : Use::OtherImage;
  return MemberName{name.substr(0, dot), extension, use};
}

std::int32_t label_in(std::string_view content, const std::string& origin) {
  const auto label = whole_number(trimmed(without_byte_order_mark(std::string(content))));
  if (!label || *label >= most_classes)
    fail("{} does not hold a whole number below {}", origin, most_classes);
  return static_cast<std::int32_t>(*label);
}

ShardIndex ShardIndex::scan(const BlobPtr& shard) {
  ShardIndex index = Indexer(shard).run();
  index.seal = seal_of(*shard);
  return index;
}

}  // namespace stoker
