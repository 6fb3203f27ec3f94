#include "digest.h"

#include <stoker/dataset/internal/batch_layout.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stored_sample.h>

#include <format>

namespace stoker::cli {

void add_batch(Digest& digest, const RecordBatch& batch) {
  for (const auto& [name, tensor] : batch) digest.add_bytes(memory_of(tensor.to(Device())));
  for (const auto& field : batch.strings) {
    for (const auto& text : field.values) digest.add(text);
  }
  digest.add_bytes(std::as_bytes(std::span(batch.indices)));
}

std::string content_fingerprint(const Dataset& dataset) {
  constexpr std::int64_t most_read = 256;
  Digest digest;
  // In data that is shuffled by blocks, each sample can cost a whole block.
  for (std::int64_t i = 0; i < dataset.size();
       i += ceil_div(dataset.size(), dataset.blocks() ? 4 : most_read)) {
    const Scratch scratch;
    StoredSample sample(dataset.source());
    try {
      sample.read(i);
    } catch (const Error&) {
      continue;  // It is the loader's to raise or skip.
    }
    for (const auto& value : sample) digest.add_bytes(value.bytes);
  }
  return std::format("{}-{}", dataset.size(), digest.text());
}

}  // namespace stoker::cli
