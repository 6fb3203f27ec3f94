#include <stoker/device/cpu/dnnl_convolution.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/single_threaded.h>

#include <oneapi/dnnl/dnnl.hpp>

#include <array>
#include <map>
#include <mutex>

namespace stoker::cpu {
namespace {

using Description = dnnl::memory::desc;
using Format = dnnl::memory::format_tag;

const dnnl::engine& engine() {
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

Description describe(const dnnl::memory::dims& sizes, Format format) {
  return {sizes, dnnl::memory::data_type::f32, format};
}

dnnl::memory wrap(const Description& description, const void* data) {
  return {description, engine(), const_cast<void*>(data)};
}

/// oneDNN 2 and 3 take the same arguments in different arrangements.
template <class Pass, class... Arguments>
typename Pass::primitive_desc plan(const dnnl::convolution_forward::primitive_desc& forward,
                                   const Arguments&... arguments) {
  constexpr bool is_forward = std::is_same_v<Pass, dnnl::convolution_forward>;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
  if constexpr (is_forward) return {engine(), arguments..., attributes};
  if constexpr (!is_forward) return {engine(), arguments..., forward, attributes};
#else
  if constexpr (is_forward) return {{arguments...}, attributes, engine()};
  if constexpr (!is_forward) return {{arguments...}, attributes, engine(), forward};
#endif
}

class Planned final : public DnnlConvolution {
 public:
  Planned(ConvolutionPass pass, const primitive::Window& window, const Shape& images,
          std::int64_t filters) {
    const auto& [v, h] = window;
    const dnnl::memory::dims filter_sizes{filters, images[3], v.size, h.size};
    const dnnl::memory::dims strides{v.stride, h.stride};
    const dnnl::memory::dims padding{v.padding, h.padding};
    x_ = describe({images[0], images[3], images[1], images[2]}, Format::nhwc);
    y_ = describe({images[0], filters, v.places(images[1]), h.places(images[2])}, Format::nhwc);
    plain_ = describe(filter_sizes, Format::ohwi);
    const auto any = describe(filter_sizes, Format::any);
    constexpr auto direct = dnnl::algorithm::convolution_direct;

    const SingleThreaded single_threaded;
    const auto forward = plan<dnnl::convolution_forward>(
        {}, dnnl::prop_kind::forward_training, direct, x_, any, y_, strides, padding, padding);
    if (pass == ConvolutionPass::Forward) {
      adopt(forward, forward.weights_desc(), {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
    } else if (pass == ConvolutionPass::InputGrad) {
      const auto backward = plan<dnnl::convolution_backward_data>(forward, direct, x_, any, y_,
                                                                  strides, padding, padding);
      adopt(backward, backward.weights_desc(),
            {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST});
    } else {
      const auto backward = plan<dnnl::convolution_backward_weights>(forward, direct, x_, any, y_,
                                                                     strides, padding, padding);
      adopt(backward, backward.diff_weights_desc(),
            {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST});
    }
  }

  std::int64_t packed_count() const override {
    return static_cast<std::int64_t>(packed_.get_size() / sizeof(float));
  }

  void pack(const float* filters, float* packed) const override {
    reorder(wrap(plain_, filters), wrap(packed_, packed));
  }

  void unpack(const float* packed, float* filters) const override {
    reorder(wrap(packed_, packed), wrap(plain_, filters));
  }

  void run(const float* x, const float* packed_filters, const float* y) const override {
    const SingleThreaded single_threaded;
    const auto scratch = allocate(static_cast<std::int64_t>(scratch_.get_size()));
    dnnl::stream stream(engine());
    primitive_.execute(stream, {{roles_[0], wrap(x_, x)},
                                {roles_[1], wrap(packed_, packed_filters)},
                                {roles_[2], wrap(y_, y)},
                                {DNNL_ARG_SCRATCHPAD, wrap(scratch_, scratch->address)}});
    stream.wait();
  }

 private:
  void adopt(const dnnl::primitive_desc& planned, const Description& packed,
             std::array<int, 3> roles) {
    primitive_ = dnnl::primitive(planned);
    packed_ = packed;
    scratch_ = planned.scratchpad_desc();
    roles_ = roles;
  }

  static void reorder(dnnl::memory from, dnnl::memory to) {
    const SingleThreaded single_threaded;
    dnnl::stream stream(engine());
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
  }

  dnnl::primitive primitive_;
  Description x_, y_, plain_, packed_, scratch_;
  std::array<int, 3> roles_{};
};

}  // namespace

std::shared_ptr<const DnnlConvolution> DnnlConvolution::get(ConvolutionPass pass,
                                                            const primitive::Window& window,
                                                            const Shape& images,
                                                            std::int64_t filters) {
  constexpr std::size_t most_plans = 1024;
  using Key = std::array<std::int64_t, 12>;
  static std::mutex mutex;
  static auto& plans = *new std::map<Key, std::shared_ptr<const DnnlConvolution>>;

  const auto& [v, h] = window;
  const Key key{static_cast<int>(pass),
                v.size,
                v.stride,
                v.padding,
                h.size,
                h.stride,
                h.padding,
                images[0],
                images[1],
                images[2],
                images[3],
                filters};
  const std::scoped_lock lock(mutex);
  if (plans.size() == most_plans) plans.clear();
  auto& planned = plans[key];
  if (!planned) planned = std::make_shared<Planned>(pass, window, images, filters);
  return planned;
}

}  // namespace stoker::cpu
