#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/device/internal/fail.h>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace stoker {
namespace {

/// This and a checksum come before a protocol buffer, whose fields are all bytes.
constexpr std::string_view index_start = "stoker shard index 1\n";
enum IndexField : std::uint8_t { Seal = 1, LeftOut, Name, LabelList, Extension, StretchList };

template <class T>
std::vector<T> values_in(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

/// A local file that is newer than its index may have been rewritten in place.
std::optional<ShardIndex> index_lying_beside(const FileList& files, std::int64_t i,
                                             const Blob& shard) {
  if (shard.identity().is_unpacked) return std::nullopt;
  const auto file = files.storage->open_if_there(index_beside(files.location(i)));
  if (!file || (!shard.identity().path.empty() &&
                last_write_time(file->identity().path) < last_write_time(shard.identity().path)))
    return std::nullopt;
  auto index = ShardIndex::load(file->whole());
  return index && index->seal == ShardIndex::seal_of(shard) ? std::move(index) : std::nullopt;
}

}  // namespace

std::string index_beside(const std::string& shard) {
  const auto [plain, query] = split_query(shard);
  return plain + ".index" + query;
}

std::string ShardIndex::seal_of(const Blob& shard) {
  return Digest().add(shard.size()).add(shard.head(16 << 10)).text();
}

std::string ShardIndex::save() const {
  std::string body;
  protozero::pbf_writer writer(body);
  const auto add = [&](IndexField field, std::string_view bytes) {
    writer.add_bytes(field, bytes.data(), bytes.size());
  };
  add(Seal, seal);
  add(LeftOut, left_out);
  for (std::int64_t i = 0; i < names.size(); ++i) add(Name, names[i]);
  add(LabelList, text_of(std::as_bytes(std::span(labels))));
  for (const auto& [extension, stretches] : members) {
    add(Extension, extension);
    add(StretchList, text_of(std::as_bytes(std::span(stretches))));
  }
  return std::string(index_start) + Digest().add(body).text() + body;
}

std::optional<ShardIndex> ShardIndex::load(std::string_view saved) {
  constexpr std::size_t checksum_size = 16;
  const auto body = saved.substr(std::min(saved.size(), index_start.size() + checksum_size));
  if (!saved.starts_with(std::string(index_start) + Digest().add(body).text())) return std::nullopt;
  ShardIndex index;
  std::string extension;
  try {
    for (protozero::pbf_reader reader(body.data(), body.size()); reader.next();) {
      if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) return std::nullopt;
      const auto view = reader.get_view();
      const std::string_view bytes(view.data(), view.size());
      if (reader.tag() == Seal) index.seal = bytes;
      if (reader.tag() == LeftOut) index.left_out = bytes;
      if (reader.tag() == Name) index.names.push_back(bytes);
      if (reader.tag() == LabelList) index.labels = values_in<std::int32_t>(bytes);
      if (reader.tag() == Extension) extension = bytes;
      if (reader.tag() == StretchList) index.members[extension] = values_in<Stretch>(bytes);
    }
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  const auto fits = [&](const auto& list) { return std::ssize(list) == index.names.size(); };
  const bool is_sound =
      fits(index.labels) &&
      std::ranges::all_of(index.labels, [](auto label) { return label < most_classes; }) &&
      std::ranges::all_of(index.members, [&](const auto& kind) { return fits(kind.second); });
  return is_sound ? std::optional(std::move(index)) : std::nullopt;
}

void Shard::confirm_label(std::int64_t sample) const {
  if (!has_index_beside || !blob->identity().path.empty() || !members.contains(label)) return;
  const auto [offset, size] = members.at(label)[sample];
  if (offset >= 0 && whole_number(trimmed(blob->read(offset, size))) != labels[sample]) {
    fail("{} has changed since its .index was written; delete that", blob->name());
  }
}

Shards index_shards(const FileList& files) {
  Shards shards(files.size());
  files.for_each([&](std::int64_t i) {
    const BlobPtr blob = files.storage->unpacked(files.open(i));
    auto index = index_lying_beside(files, i, *blob);
    const bool is_beside = index.has_value();
    if (!index)
      index = ShardIndex::load(files.storage->remembered(
          *blob, index_start, [&] { return ShardIndex::scan(blob).save(); }));
    if (!index) fail("the disk cache has an unsound index of {}", blob->name());
    shards[i] = {std::move(*index), blob, is_beside};
  });
  return shards;
}

}  // namespace stoker
