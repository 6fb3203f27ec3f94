#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/tensor/layer_norm.h>

namespace stoker {

using namespace detail;

Tensor layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta, float epsilon) {
  require_dtype("layer_norm", x);
  if (x.rank() == 0 || x.count() == 0)
    fail("layer_norm: the input {} has no values along a last axis", x.shape());
  const auto width = x.size(-1);
  std::vector inputs{x.contiguous().reshape({-1, width})};
  for (const Tensor& weight : beta.defined() ? std::vector{gamma, beta} : std::vector{gamma}) {
    require_dtype("layer_norm", weight);
    if (weight.shape() != Shape{width})
      fail("layer_norm: the input {} does not end in the width of the weight {}", x.shape(),
           weight.shape());
    inputs.push_back(weight.contiguous());
  }
  const Shape rows = inputs[0].shape();
  const auto floats = [device = x.device()](const Shape& shape) {
    return empty(shape, DType::Float32, device);
  };
  const Tensor y = floats(rows);
  const Tensor standard = floats(rows);
  const Tensor scale = floats({rows[0]});
  evaluate(primitive::LayerNorm{epsilon}, inputs, {y, standard, scale});
  return with_gradient(y, inputs,
                       [=](const Tensor& g) {
                         const Tensor dy = g.contiguous();
                         std::vector gradients{floats(rows), floats({width}), floats({width})};
                         evaluate(primitive::LayerNormGrad{}, {dy, standard, scale, inputs[1]},
                                  {gradients[0]});
                         // The weights' gradients are those of a batch norm whose input is standard
                         // already.
                         const Shape images{rows[0], 1, 1, width};
                         evaluate(primitive::BatchNormSums{0},
                                  {dy.reshape(images), standard.reshape(images),
                                   floats({width}).fill(0), floats({width}).fill(1)},
                                  {gradients[1], gradients[2]});
                         gradients.resize(inputs.size());
                         return gradients;
                       })
      .reshape(x.shape());
}

}  // namespace stoker
