#include <stoker/device/cpu/dnnl.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/lanes.h>

namespace stoker::cpu {

bool has_avx512() {
  // Each instruction set's number holds the bits of those that it extends.
  constexpr auto wanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core);
  static const bool has = (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
  return has;
}

const dnnl::engine& dnnl_engine() {
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

DnnlDescription describe(const dnnl::memory::dims& sizes, DnnlFormat format) {
  return {sizes, dnnl::memory::data_type::f32, format};
}

dnnl::memory wrap(const DnnlDescription& description, const void* data) {
  return {description, dnnl_engine(), const_cast<void*>(data)};
}

dnnl::primitive_attr dnnl_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

DnnlKernel::DnnlKernel(const dnnl::primitive_desc& plan, std::array<int, 3> roles)
    : primitive_(plan), roles_(roles), scratch_(plan.scratchpad_desc()) {
  for (int i = 0; i < 3; ++i) descriptions_[i] = plan.query_md(dnnl::query::exec_arg_md, roles[i]);
}

void DnnlKernel::run(const float* first, const float* second, const float* third) const {
  const SingleThreaded single_threaded;
  const auto scratch = allocate(static_cast<std::int64_t>(scratch_.get_size()));
  dnnl::stream stream(dnnl_engine());
  primitive_.execute(stream, {{roles_[0], wrap(descriptions_[0], first)},
                              {roles_[1], wrap(descriptions_[1], second)},
                              {roles_[2], wrap(descriptions_[2], third)},
                              {DNNL_ARG_SCRATCHPAD, wrap(scratch_, scratch->address)}});
  stream.wait();
}

}  // namespace stoker::cpu
