#include <stoker/tensor/attention.h>
#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/internal/state.h>

namespace stoker {

using namespace detail;

Tensor self_attention(const Tensor& qkv, std::int64_t heads, bool causal) {
  require_dtype("self_attention", qkv);
  if (qkv.rank() != 3 || qkv.count() == 0 || heads < 1 || qkv.size(2) % 3 != 0 ||
      qkv.size(2) / 3 % heads != 0) {
    fail("self_attention: the input is {}, and must be [B, T, 3 C] with a C that {} heads divide",
         qkv.shape(), heads);
  }
  const Tensor x = qkv.contiguous().reshape({qkv.size(0), qkv.size(1), 3, heads, -1});
  const Tensor y = empty({x.size(0), x.size(1), heads, x.size(4)}, DType::Float32, x.device());
  const Tensor log_sums = empty({x.size(0), heads, x.size(1)}, DType::Float32, x.device());
  evaluate(primitive::Attention{causal}, {x}, {y, log_sums});
  return with_gradient(y, {x},
                       [=](const Tensor& g) {
                         const Tensor dx = empty(x.shape(), DType::Float32, x.device());
                         evaluate(primitive::AttentionGrad{causal},
                                  {x, y, log_sums, g.contiguous()}, {dx});
                         return std::vector{dx};
                       })
      .flatten(2);
}

}  // namespace stoker
