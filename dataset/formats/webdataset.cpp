#include <stoker/dataset/combinators.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/formats/shard_labels.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/formats/shard_values.h>
#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <set>

namespace stoker {
namespace {

struct ShardSet {
  Shards shards;
  detail::Chain places;

  std::pair<const Shard&, std::int64_t> find(std::int64_t index) const {
    const auto [part, sample] = places.find(index);
    return {shards[part], sample};
  }
  std::string name(std::int64_t index) const { return find(index).first.name(find(index).second); }

  ShardIndex::Stretch stretch(std::int64_t index, const std::string& kind) const {
    const auto [shard, sample] = find(index);
    const auto found = shard.members.find(kind);
    return found != shard.members.end() ? found->second[sample] : ShardIndex::Stretch();
  }

  std::vector<StoredRun> runs() const {
    std::vector<StoredRun> list(shards.size());
    std::ranges::transform(shards, list.begin(), [](const Shard& shard) {
      return StoredRun::of(*shard.blob, shard.names.size());
    });
    return list;
  }
};

using SharedShards = std::shared_ptr<const ShardSet>;

class ShardImages final : public ImageSource {
 public:
  ShardImages(SharedShards set, Labels labels, const std::optional<Field>& mask)
      : ImageSource(set->places.size(), std::move(labels.values), std::move(labels.classes), mask,
                    plan_blocks(set->runs())),
        set_(std::move(set)) {}

  std::string name(std::int64_t index) const override { return set_->name(index); }

  void for_each_file(const FileVisitor& visit) const override {
    for (const auto& shard : set_->shards) {
      if (!shard.blob->identity().path.empty()) visit(shard.blob->identity().path);
    }
  }

 private:
  void read_file(std::int64_t index, bool mask, const Room& room) const override {
    const auto [offset, size] = set_->stretch(index, mask ? ShardIndex::mask : ShardIndex::image);
    const auto [shard, sample] = set_->find(index);
    shard.confirm_label(sample);
    const Blob& blob = *shard.blob;
    blob.require(offset, size);
    blob.read(offset, {room(size), static_cast<std::size_t>(size)});
  }

  void add_names(Digest& digest) const override {
    for (const auto& shard : set_->shards) {
      for (std::int64_t i = 0; i < shard.names.size(); ++i) digest.add(shard.names[i]);
    }
  }

  SharedShards set_;
};

/// The members that are no image, mask or label.
class OtherMembers final : public RecordDecoder {
 public:
  /// With no `reads_json`, documents are only text.
  OtherMembers(SharedShards set, const std::set<std::string>& extensions, bool reads_json)
      : set_(std::move(set)), reads_json_(reads_json) {
    for (const auto& extension : extensions)
      kinds_.emplace_back(extension, member_field(extension));
    for (const auto& [extension, field] : kinds_) {
      if (std::ranges::count(kinds_, field, &Kind::second) > 1)
        fail("{} has several kinds of members that would be the field '{}', such as {}",
             set_->shards[0].blob->name(), field, extension);
    }
  }

  void decode(std::int64_t index, Peek& peek, const Wanted& wanted,
              const Take& take) const override {
    set_->find(index).first.confirm_label(set_->find(index).second);
    const Wanted within = [&](std::string_view start) { return reads_json_ && wanted(start); };
    for (const auto& [extension, field] : kinds_) {
      const auto [offset, size] = set_->stretch(index, extension);
      if (offset >= 0 && wanted(field))
        decode_member(extension, peek.at(*set_->find(index).first.blob, offset, size), within,
                      take);
    }
  }

  std::string name(std::int64_t index) const override { return set_->name(index); }

 private:
  using Kind = std::pair<std::string, std::string>;

  SharedShards set_;
  std::vector<Kind> kinds_;
  bool reads_json_;
};

SharedShards shards_of(const Opening& opening) {
  Shards shards = index_shards(opening.files);
  std::map<std::string, std::shared_ptr<const std::vector<std::string>>> classes;
  for (std::int64_t i = 0; i < std::ssize(shards); ++i) {
    const std::string set = ShardName::of(opening.files.location(i)).set;
    if (!classes.contains(set)) {
      // Asking a server for a note beside each of many shards would take long.
      const bool may_have_note = shards[i].has_index_beside || i == 0 || !is_remote(set);
      const bool has_labels =
          may_have_note && !shards[i].labels.empty() && shards[i].labels[0] >= 0;
      classes[set] = std::make_shared<const std::vector<std::string>>(
          has_labels ? SetNote::read(set, *opening.files.storage).classes
                     : std::vector<std::string>());
    }
    shards[i].classes = classes[set];
  }
  const auto has_images = [](const Shard& shard) {
    return shard.members.contains(ShardIndex::image);
  };
  const bool are_images = std::ranges::any_of(shards, has_images);
  std::set<std::string> told;
  std::erase_if(shards, [&](const Shard& shard) {
    if (!shard.left_out.empty() && told.size() < 4 && told.insert(shard.left_out).second) {
      opening.options.tell(std::format("{}: left out the members that end in: {}",
                                       shard.blob->name(), shard.left_out));
    }
    if (shard.names.size() > 0 && are_images && !has_images(shard))
      opening.options.tell(shard.blob->name() + ": left out, as it has no images");
    return shard.names.size() == 0 || (are_images && !has_images(shard));
  });
  if (shards.empty())
    fail("{} holds no samples, whose members are named as in a.jpg and a.cls", opening.name());
  std::vector<std::int64_t> sizes(shards.size());
  std::ranges::transform(shards, sizes.begin(),
                         [](const Shard& shard) { return shard.names.size(); });
  return std::make_shared<const ShardSet>(ShardSet{std::move(shards), detail::Chain(sizes)});
}

/// All samples have a mask or none has, and so with labels.
std::optional<Field> mask_of(const ShardSet& set) {
  const auto traits = [&](const Shard& shard, std::int64_t i) {
    const auto masks = shard.members.find(ShardIndex::mask);
    return std::pair(shard.labels[i] >= 0,
                     masks != shard.members.end() && masks->second[i].offset >= 0);
  };
  const auto first = traits(set.shards[0], 0);
  for (const Shard& shard : set.shards) {
    for (std::int64_t i = 0; i < shard.names.size(); ++i) {
      if (traits(shard, i) != first)
        fail("only one of {} and {} has a {}", set.name(0), shard.name(i),
             traits(shard, i).first != first.first ? ".cls label" : "mask");
    }
  }
  if (!first.second) return std::nullopt;
  const auto read = [&](std::int64_t i) {
    const auto [offset, size] = set.stretch(i, ShardIndex::mask);
    return set.shards[0].blob->read(offset, std::min<std::int64_t>(size, INT32_MAX));
  };
  return first_mask_field(set.shards[0].names.size(), read,
                          [&](std::int64_t i) { return "the mask of " + set.name(i); });
}

Labels labels_of(const ShardSet& set, const Opening& opening) {
  if (set.shards[0].labels[0] >= 0) {
    const auto& own = *set.shards[0].classes;
    // Bare numbers stand for themselves in every split.
    const auto classes = own.empty() ? opening.options.classes : opening.known_classes();
    return labels_from_members(set.shards, classes.empty() ? own : classes);
  }
  std::vector<const NameList*> paths(set.shards.size());
  std::ranges::transform(set.shards, paths.begin(),
                         [](const Shard& shard) { return &shard.names; });
  // Samples of several members are often packed with a folder for each shard.
  const bool are_files = std::ranges::all_of(set.shards, [](const Shard& shard) {
    return shard.members.size() == 1 || shard.members.contains(ShardIndex::image);
  });
  return set.shards[0].members.contains(ShardIndex::mask) || !are_files
             ? Labels()
             : labels_from_folders(paths, opening);
}

/// None if there are no such members, or none is wanted. `own` are the fields that there are
/// besides.
std::optional<Dataset> other_members(const SharedShards& set, Opening opening,
                                     const std::vector<std::string>& own) {
  constexpr std::int64_t usual_examined = 256;
  std::set<std::string> extensions;
  for (const Shard& shard : set->shards) {
    for (const auto& [kind, stretches] : shard.members) extensions.insert(kind);
  }
  std::erase_if(extensions, [](const std::string& kind) { return kind.starts_with('.'); });
  TableOptions& table = opening.options.table;
  const bool had_columns = !table.columns.empty();
  std::erase_if(table.columns,
                [&](const ColumnName& name) { return match_column(own, name.column); });
  std::erase_if(table.drop, [&](const std::string& name) { return match_column(own, name); });
  if (table.columns.empty() && (extensions.empty() || had_columns)) return std::nullopt;

  // With the first sample that has each kind, and the first that lacks it.
  auto examined = first_samples(set->places.size(), usual_examined);
  for (const auto& kind : extensions) {
    const bool first_has = set->stretch(0, kind).offset >= 0;
    std::int64_t other = 0;
    while (other < set->places.size() && (set->stretch(other, kind).offset >= 0) == first_has)
      ++other;
    if (other < set->places.size()) examined.insert(examined.begin(), other);
  }
  const auto is_within = [](const std::string& name) { return name.contains('.'); };
  const bool reads_json =
      is_within(table.label) || std::ranges::any_of(table.columns, is_within, &ColumnName::column);
  std::vector<BlobPtr> blobs(set->shards.size());
  std::ranges::transform(set->shards, blobs.begin(), &Shard::blob);
  opening.has_other_fields = !own.empty();
  return decoded_dataset(std::make_unique<OtherMembers>(set, extensions, reads_json), set->runs(),
                         std::move(blobs), examined, opening);
}

}  // namespace

Dataset open_webdataset(const Opening& opening) {
  if (!opening.files.root.empty()) require_whole_sets(opening.files);
  const SharedShards set = shards_of(opening);
  const auto mask = mask_of(*set);
  Labels labels = labels_of(*set, opening);
  std::vector<Dataset> parts;
  if (set->shards[0].members.contains(ShardIndex::image)) {
    parts.emplace_back(std::make_shared<ShardImages>(set, std::move(labels), mask));
  } else if (!labels.values.empty()) {
    parts.push_back(
        from_tensors({{"label", Tensor::from(labels.values).to(DType::Int64)}}, labels.classes));
  }
  auto own = parts.empty() ? std::vector<std::string>() : names_of(parts[0].fields());
  if (const auto others = other_members(set, opening, own); others && !others->fields().empty())
    parts.push_back(*others);
  if (parts.empty()) fail("{} holds nothing that can be read", opening.name());
  return parts.size() == 1 ? parts[0] : detail::merge_fields(parts);
}

}  // namespace stoker
