#pragma once

#include <stoker/tensor/tensor.h>

struct DLManagedTensor;

namespace stoker {

/// Hands a tensor's memory to another framework without a copy, as to `at::fromDLPack`. It stays
/// valid, whatever becomes of the tensor and its loader, until the receiver calls the deleter. On a
/// GPU, give the receiver's `stream`, which must outlive it; neither side's host then waits. With
/// none, both this and the deleter wait for the work under way, so any stream may use it. Throws
/// for a back end that has no such memory.
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor& tensor, ForeignStream stream = {});

}  // namespace stoker
