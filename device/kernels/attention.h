#pragma once

#include <stoker/device/kernels/host_device.h>
#include <stoker/device/shape.h>

#include <cmath>
#include <cstdint>

namespace stoker::kernels {

/// Where things lie in the operands of `Attention`. A head is one of the B x H.
struct AttentionLayout {
  enum Part : std::uint8_t { Query, Key, Value };

  std::int64_t heads, length, heads_per_sample, depth;
  float scale;
  bool causal;

  AttentionLayout(const Shape& qkv, bool is_causal)
      : heads(qkv[0] * qkv[3]),
        length(qkv[1]),
        heads_per_sample(qkv[3]),
        depth(qkv[4]),
        scale(1 / std::sqrt(static_cast<float>(depth))),
        causal(is_causal) {}

  /// From one place to the next in y; in qkv it is three times that.
  STOKER_SHARED std::int64_t width() const { return heads_per_sample * depth; }

  STOKER_SHARED std::int64_t in_qkv(Part part, std::int64_t head, std::int64_t place) const {
    return ((head / heads_per_sample * length + place) * 3 + part) * width() +
           head % heads_per_sample * depth;
  }
  STOKER_SHARED std::int64_t in_y(std::int64_t head, std::int64_t place) const {
    return (head / heads_per_sample * length + place) * width() + head % heads_per_sample * depth;
  }
  /// How many keys a query sees.
  STOKER_SHARED std::int64_t seen_by(std::int64_t query) const {
    return causal ? query + 1 : length;
  }
};

}  // namespace stoker::kernels
