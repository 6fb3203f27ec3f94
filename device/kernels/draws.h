#pragma once

#include <stoker/device/kernels/host_device.h>

#include <cstdint>

namespace stoker::kernels {

/// A hash of a counter, from 0 up to 1: any stretch of the stream can be drawn at once.
STOKER_SHARED float draw_at(std::uint64_t state, std::int64_t i) {
  std::uint64_t bits = (state + static_cast<std::uint64_t>(i)) * 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return static_cast<float>(static_cast<std::int32_t>(bits >> 40)) * 0x1p-24F;
}

}  // namespace stoker::kernels
