#include <stoker/dataset/formats/blob_source.h>
#include <stoker/dataset/internal/digest.h>

namespace stoker {

FindBlocks plan_blocks(const std::vector<StoredRun>& runs, std::int64_t least) {
  constexpr std::int64_t block_bytes = 1 << 20;
  const auto blocks_in = [](const StoredRun& run) {
    return std::min(run.samples, run.is_indivisible ? 1 : run.bytes / block_bytes + 1);
  };
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  for (const auto& run : runs) {
    bytes = std::min(bytes + std::min(run.bytes, most_samples), most_samples);
    count += blocks_in(run);
  }
  if (bytes <= Blocks::window_bytes || count == 0) return {};
  const auto window = std::max(least, Blocks::window_bytes / ceil_div(bytes, count));
  if (window >= count) return {};
  return [=] {
    Blocks blocks{.window = window};
    for (const auto& run : runs) {
      for (std::int64_t i = 0, parts = blocks_in(run); i < parts; ++i) {
        blocks.sizes.push_back(run.samples / parts + (i < run.samples % parts ? 1 : 0));
      }
    }
    return blocks;
  };
}

std::string BlobSource::fingerprint() const {
  constexpr std::int64_t stretch = 4096;
  Digest digest;
  for (const auto& blob : blobs_) digest.add(blob->size());
  for (std::size_t half = 0; half <= 2 && !blobs_.empty(); ++half) {
    const Blob& blob = *blobs_[(blobs_.size() - 1) * half / 2];
    const auto bytes = std::min(stretch, blob.size());
    for (std::int64_t part = 0; part <= 2; ++part)
      digest.add(blob.read((blob.size() - bytes) * part / 2, bytes));
  }
  return digest.text();
}

void BlobSource::for_each_file(const FileVisitor& visit) const {
  for (const auto& blob : blobs_) {
    if (!blob->identity().path.empty()) visit(blob->identity().path);
  }
}

}  // namespace stoker
