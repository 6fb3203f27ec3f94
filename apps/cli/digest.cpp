#include "digest.h"

#include <stoker/dataset/internal/batch_layout.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stored_sample.h>

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stoker::cli {

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }

Digest::~Digest() = default;

void Digest::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
}

void Digest::add(const RecordBatch& batch) {
  for (const auto& [name, tensor] : batch) add(memory_of(tensor.to(Device())));
  add(std::as_bytes(std::span(batch.indices)));
}

std::string Digest::text() const {
  return fmt::format("{:016x}", XXH3_64bits_digest(&state_->hash));
}

std::string fingerprint(const Dataset& dataset) {
  constexpr std::int64_t most_samples = 256;
  Digest digest;
  for (std::int64_t i = 0; i < dataset.size(); i += ceil_div(dataset.size(), most_samples)) {
    const Scratch scratch;
    StoredSample sample(dataset.source());
    sample.read(i);
    for (const auto& value : sample) digest.add(value.bytes);
  }
  return fmt::format("{}-{}", dataset.size(), digest.text());
}

}  // namespace stoker::cli
