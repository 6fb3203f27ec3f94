#include <stoker/dataset/internal/digest.h>

#include <format>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stoker {

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }

Digest::~Digest() = default;

Digest& Digest::add_bytes(std::span<const std::byte> bytes) {
  XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
  return *this;
}

std::string Digest::text() const {
  return std::format("{:016x}", XXH3_64bits_digest(&state_->hash));
}

}  // namespace stoker
