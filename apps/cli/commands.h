#pragma once

#include <span>

/// Each takes its own name and its arguments, and throws if it fails.
namespace stoker::cli {

void train(std::span<char*> arguments);
void eval(std::span<char*> arguments);
void predict(std::span<char*> arguments);
void generate(std::span<char*> arguments);
void inspect(std::span<char*> arguments);
void bench(std::span<char*> arguments);
void convert(std::span<char*> arguments);
void serve(std::span<char*> arguments);
void devices(std::span<char*> arguments);

}  // namespace stoker::cli
