#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>
#include <stoker/train/generate.h>

#include "commands.h"
#include "terminal.h"
#include "trained_model.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {
namespace {

std::vector<std::int64_t> tokens_of(std::string prompt, const Vocabulary& vocabulary) {
  std::vector<std::int64_t> tokens;
  if (vocabulary.is_text) {
    for (const unsigned char byte : prompt.empty() ? "\n" : with_plain_line_ends(prompt))
      tokens.push_back(byte);
    return tokens;
  }
  std::ranges::replace_if(prompt, [](char c) { return c == ',' || c == '[' || c == ']'; }, ' ');
  for (const auto& word : split_trimmed(prompt, ' ')) {
    if (!word.empty()) tokens.push_back(whole_number(word).value_or(vocabulary.size));
  }
  if (tokens.empty() || std::ranges::max(tokens) >= vocabulary.size) {
    throw UsageError(std::format(
        "this run learnt from a token file, so --prompt must be numbers below {}, as in '15 7 201'",
        vocabulary.size));
  }
  return tokens;
}

}  // namespace

void generate(std::span<char*> arguments) {
  Flags flags("generate", "Has the gpt in the folder RUN continue a prompt.", {"RUN"});
  flags.add("prompt", "TEXT",
            "How it begins; for a run on a token file, numbers (default: a new line)");
  flags.add("tokens", "N", "How many to add", "500");
  flags.add("temperature", "X", "Lower is safer, and 0 always takes the likeliest", "0.8");
  flags.add("top-k", "N", "Draw among this many of the likeliest; 0 for all", "0");
  flags.add("seed", "N", "Decides the draws", "0");
  flags.add("device", "NAME", "cpu, cuda or cuda:N", "cpu");
  if (!flags.parse(arguments)) return;
  GenerateOptions options{.tokens = flags.integer("tokens", 1),
                          .temperature = flags.number("temperature"),
                          .top_k = flags.integer("top-k", 0),
                          .seed = static_cast<std::uint64_t>(flags.integer("seed", 0))};
  auto [run, model] = load_model(flags.operand(0), read_device(flags));
  if (!run.vocabulary)
    fail("{} is a run of {}, and only gpt generates; try 'stoker predict'", flags.operand(0),
         run.model);
  const bool is_text = run.vocabulary->is_text;
  const auto prompt = tokens_of(flags.text("prompt"), *run.vocabulary);
  options.context = run.input.shape[0];
  std::string text = flags.text("prompt");
  std::size_t shown = 0;
  options.on_token = [&](std::int64_t token) {
    // A model must not be able to steer the terminal.
    const bool is_control = (token < ' ' && token != '\n' && token != '\t') || token == 0x7f;
    if (is_text && text.ends_with('\xc2') && token >= 0x80 && token < 0xa0)
      token = 0xbf;  // Those above ASCII become an inverted question mark.
    text += is_text ? std::string(1, is_control ? '?' : static_cast<char>(token))
                    : ' ' + std::to_string(token);
    if (flags.given("json")) return;
    std::fputs(text.c_str() + std::exchange(shown, text.size()), stdout);
    std::fflush(stdout);
  };
  const auto tokens = stoker::generate(model, prompt, options);
  const Report report(flags.given("json"));
  if (!flags.given("json")) report.line("");
  report.finish({{"text", text}, {"tokens", tokens}});
}

}  // namespace stoker::cli
