#include <stoker/device/internal/fail.h>
#include <stoker/tensor/attention.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/matmul.h>
#include <stoker/train/architectures/blueprint.h>

#include <cmath>

namespace stoker::architectures {
namespace {

class CausalAttention : public Module {
 public:
  explicit CausalAttention(std::int64_t heads) : heads_(heads) {}
  Tensor forward(const Tensor& input) override { return self_attention(input, heads_); }

 private:
  std::int64_t heads_;
};

/// GPT-2's layout and names, without biases. The head is the table of tokens.
class Transformer : public Module {
 public:
  explicit Transformer(Blueprint& plan)
      : tokens_(add_module<Embedding>("wte", plan.classes, plan.options.width, plan.random)),
        places_(add_module<Embedding>("wpe", plan.input[0], plan.options.width, plan.random)),
        body_(add_module<Sequential>("")) {
    for (const Embedding* table : {&tokens_, &places_}) table->weight.detach() *= deviation;
    plan.add_dropout(body_);
    auto& blocks = body_.add_named<Sequential>("h");
    for (std::int64_t i = 0; i < plan.options.layers; ++i) blocks.add<Sequential>(block(plan));
    body_.add_named<LayerNorm>("ln_f", plan.options.width, false);
  }

  Tensor forward(const Tensor& input) override {
    if (input.rank() != 2 || input.size(1) > places_.weight.size(0)) {
      fail("gpt takes tokens [N, T] with T up to {}, and got {}", places_.weight.size(0),
           input.shape());
    }
    return linear(body_(tokens_(input) + places_.weight.slice(0, 0, input.size(1))),
                  tokens_.weight);
  }

 private:
  static constexpr double deviation = 0.02;

  static Sequential block(Blueprint& plan) {
    const auto width = plan.options.width;
    const auto add_linear = [&](Sequential& layers, const char* name, std::int64_t from,
                                std::int64_t to, double spread) {
      const Tensor weight = layers.add_named<Linear>(name, from, to, plan.random, false).weight;
      weight.detach().copy_from(normal(weight.shape(), plan.random) * spread);
    };
    Sequential block;
    const auto add_branch = [&](const char* norm, const char* name) -> Sequential& {
      auto& branch = block.add_named<Residual>("");
      branch.add_named<LayerNorm>(norm, width, false);
      return branch.add_named<Sequential>(name);
    };
    const auto end_branch = [&](Sequential& branch, std::int64_t from) {
      // All the branches add up.
      add_linear(branch, "c_proj", from, width, deviation / std::sqrt(2 * plan.options.layers));
      plan.add_dropout(branch);
    };
    auto& attention = add_branch("ln_1", "attn");
    add_linear(attention, "c_attn", width, 3 * width, deviation);
    end_branch(attention.add<CausalAttention>(plan.options.heads), width);
    auto& mlp = add_branch("ln_2", "mlp");
    add_linear(mlp, "c_fc", width, 4 * width, deviation);
    end_branch(mlp.add<Apply>(gelu), 4 * width);
    return block;
  }

  Embedding& tokens_;
  Embedding& places_;
  Sequential& body_;
};

}  // namespace

Sequential gpt(Blueprint& plan) {
  const ModelOptions& size = plan.options;
  if (plan.input.rank() != 1)
    fail("gpt takes windows of tokens, and the samples are {}", plan.input);
  if (size.layers < 1 || size.heads < 1 || size.width < 1 || size.width % size.heads != 0) {
    fail(
        "gpt has {} layers, {} heads and a width of {}; each must be positive, and the heads must "
        "divide the width",
        size.layers, size.heads, size.width);
  }
  Sequential model;
  model.add_named<Transformer>("transformer", plan);
  return model;
}

}  // namespace stoker::architectures
