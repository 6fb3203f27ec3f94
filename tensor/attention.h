#pragma once

#include <stoker/tensor/tensor.h>

namespace stoker {

/// Scaled dot-product attention of a sequence on itself, in memory that grows with its length and
/// not with the square. `qkv` [B, T, 3 C] holds the queries, keys and values side by side, each
/// divided among the `heads`; the result is [B, T, C]. If `causal`, no place sees a later one.
Tensor self_attention(const Tensor& qkv, std::int64_t heads, bool causal = true);

}  // namespace stoker
