#include "digest.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stoker::cli {

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }

Digest::~Digest() = default;

void Digest::add(const RecordBatch& batch) {
  const auto update = [&](std::span<const std::byte> bytes) {
    XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
  };
  for (const auto& [name, tensor] : batch) update(tensor.to(Device()).bytes());
  update(std::as_bytes(std::span(batch.indices)));
}

std::string Digest::text() const {
  return fmt::format("{:016x}", XXH3_64bits_digest(&state_->hash));
}

std::string fingerprint(const Dataset& dataset) {
  constexpr std::int64_t most_samples = 256;
  Digest digest;
  for (std::int64_t i = 0; i < dataset.size(); i += ceil_div(dataset.size(), most_samples)) {
    digest.add(dataset.get_batch({&i, 1}));
  }
  return fmt::format("{}-{}", dataset.size(), digest.text());
}

}  // namespace stoker::cli
