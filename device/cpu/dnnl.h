#pragma once

#include <stoker/device/cpu/single_threaded.h>

#include <oneapi/dnnl/dnnl.hpp>

#include <array>

namespace stoker::cpu {

using DnnlDescription = dnnl::memory::desc;
using DnnlFormat = dnnl::memory::format_tag;

const dnnl::engine& dnnl_engine();
DnnlDescription describe(const dnnl::memory::dims& sizes, DnnlFormat format);
dnnl::memory wrap(const DnnlDescription& description, const void* data);
/// What every `DnnlKernel` must be planned with.
dnnl::primitive_attr dnnl_attributes();

/// A planned oneDNN primitive of three operands, which runs on the calling thread. Several threads
/// may run it at once.
class DnnlKernel {
 public:
  DnnlKernel() = default;
  /// `roles` are the operands' DNNL_ARG numbers.
  DnnlKernel(const dnnl::primitive_desc& plan, std::array<int, 3> roles);

  const DnnlDescription& description(int operand) const { return descriptions_.at(operand); }
  void run(const float* first, const float* second, const float* third) const;

 private:
  dnnl::primitive primitive_;
  std::array<int, 3> roles_{};
  std::array<DnnlDescription, 3> descriptions_;
  DnnlDescription scratch_;
};

}  // namespace stoker::cpu
