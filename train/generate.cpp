#include <stoker/device/internal/fail.h>
#include <stoker/train/generate.h>
#include <stoker/train/internal/pass_tools.h>

#include <cmath>
#include <numeric>

namespace stoker {
namespace {

std::int64_t draw_token(const std::vector<float>& logits, const GenerateOptions& options,
                        Random& random) {
  const auto kept =
      options.temperature == 0
          ? 1
          : std::min(options.top_k > 0 ? options.top_k : INT64_MAX, std::ssize(logits));
  if (!std::ranges::all_of(logits, [](float x) { return x < INFINITY; }))
    fail("generate: the model gives NaN or infinity");
  std::vector<std::int64_t> tokens(logits.size());
  std::iota(tokens.begin(), tokens.end(), 0);
  std::ranges::partial_sort(tokens, tokens.begin() + kept, {},
                            [&](auto token) { return std::pair(-logits[token], token); });
  std::vector<double> totals{1};
  for (std::int64_t i = 1; i < kept; ++i)
    totals.push_back(totals.back() +
                     std::exp((logits[tokens[i]] - logits[tokens[0]]) / options.temperature));
  return tokens[std::ranges::lower_bound(totals, random.uniform() * totals.back()) -
                totals.begin()];
}

}  // namespace

std::vector<std::int64_t> generate(Module& model, std::vector<std::int64_t> prompt,
                                   const GenerateOptions& options) {
  if (prompt.empty() || options.context < 1 || !(options.temperature >= 0)) {
    fail("generate needs a prompt, a context, and a temperature from 0 up");
  }
  const NoGrad no_grad;
  const ModeKeeper modes(model);
  model.set_training(false);
  const Record weights = model.state();
  const Device device = weights.field_count() > 0 ? weights.begin()->second.device() : Device();
  Random random(options.seed);
  const auto given = std::ssize(prompt);
  for (std::int64_t i = 0; i < options.tokens; ++i) {
    const auto window = std::span(prompt).last(std::min(std::ssize(prompt), options.context));
    const Tensor logits = model(Tensor::from(window).unsqueeze(0).to(device));
    prompt.push_back(draw_token(logits[0][-1].to_vector(), options, random));
    if (options.on_token) options.on_token(prompt.back());
  }
  return {prompt.begin() + given, prompt.end()};
}

}  // namespace stoker
