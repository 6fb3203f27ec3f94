#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/formats/shard_writer.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/device/internal/fail.h>

#include <format>

namespace stoker {

namespace fs = std::filesystem;

ShardWriter::ShardWriter(fs::path set, std::int64_t shard_bytes)
    : set_(std::move(set)),
      folder_(partial_path(set_)),
      lock_(folder_, false),
      shard_bytes_(shard_bytes) {
  if (!lock_.held()) fail("another process is writing {}", set_);
}

ShardWriter::~ShardWriter() {
  shard_.reset();
  std::error_code ignored;
  remove_all(folder_, ignored);
}

void ShardWriter::add(const ShardSample& sample) {
  constexpr std::int64_t most_shards = 999'999;
  if (!shard_ || shard_->written() >= shard_bytes_) {
    if (shard_) shard_->commit();
    if (shards_ == most_shards) fail("{} would have a million shards; make them larger", set_);
    shard_.emplace(unfinished(shards_++), ArchiveWriter::Kind::Tar);
  }
  const auto key =
      std::format("{:09}{}{}", samples_++, sample.stem.empty() ? "" : "_", sample.stem);
  for (const auto& [extension, content] : sample.members) {
    shard_->begin_member(std::format("{}.{}", key, extension), std::ssize(content));
    shard_->write(std::as_bytes(std::span(content)));
  }
}

std::vector<fs::path> ShardWriter::commit(const std::vector<std::string>& classes) {
  if (shard_) shard_->commit();
  SetNote{classes, shards_}.write(folder_ / "note");
  for_each_in_parallel(shards_, [&](std::int64_t shard) {
    AtomicFile index(index_beside(unfinished(shard)));
    index.write(ShardIndex::scan(file_blob(unfinished(shard))).save());
    index.commit();
  });
  // Until the last move, a reader finds a shard missing, and never a mix of two sets.
  auto earlier = numbered_shards(set_);
  earlier.push_back(set_);
  for (const auto& old : earlier) {
    remove(old);
    fs::remove(index_beside(old));
  }
  fs::rename(folder_ / "note", SetNote::location(set_));
  std::vector<fs::path> paths;
  for (std::int64_t shard = 0; shard < shards_; ++shard) {
    const fs::path& path = paths.emplace_back(ShardName{set_, shard, shards_}.path());
    fs::rename(index_beside(unfinished(shard)), index_beside(path));
    rename(unfinished(shard), path);
  }
  return paths;
}

}  // namespace stoker
