#include "conformance/check.h"
#include "support/spy_backend.h"
#include "support/support.h"

#include <set>

namespace stoker::test {
namespace {

/// A name for each primitive, and for each of its formulas and options.
std::vector<std::string> features_of(const Instruction& instruction) {
  const std::string name(name_of(instruction.primitive));
  std::vector features{name};
  const auto add = [&](auto choice) { features.push_back(name + ' ' + std::to_string(choice)); };
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.steps; }) {
          for (const auto& step : op.steps) add(static_cast<int>(step.op));
        }
        if constexpr (requires { op.op; }) add(static_cast<int>(op.op));
        if constexpr (requires { op.relu; }) add(op.relu);
        if constexpr (requires { op.channels_last; }) add(op.channels_last);
        if constexpr (requires { op.precision; }) {
          if (op.precision == Precision::BFloat16) features.push_back(name + " in bf16");
        }
        if constexpr (requires { op.pool; }) add(op.pool.has_value());
      },
      instruction.primitive);
  features.push_back(name + " with inputs: " + std::to_string(instruction.inputs.size()));
  return features;
}

std::set<std::string> required_features() {
  std::set<std::string> features{"MatMul with inputs: 3", "MaxPool with inputs: 2",
                                 "GatherCrops with inputs: 3", "GatherCrops with inputs: 5"};
  [&]<class... Op>(std::type_identity<std::variant<Op...>>) {
    (features.emplace(Op::name), ...);
    (features.insert(std::string(Op::name) + (requires { Op::precision; } ? " in bf16" : "")), ...);
  }(std::type_identity<Primitive>{});
  for (const auto& [name, choices] : {std::pair{"Map", primitive::map_op_count},
                                      {"Compare", 4},
                                      {"Reduce", 3},
                                      {"MatMul", 2},
                                      {"GatherCrops", 2},
                                      {"BatchNorm", 2},
                                      {"BatchNormGrad", 2}}) {
    for (int i = 0; i < choices; ++i) features.insert(name + (' ' + std::to_string(i)));
  }
  return features;
}

TEST_CASE("every primitive and gradient matches its float64 definition") {
  const Device spy = SpyBackend::on(device());
  auto untested = required_features();
  spy.as<SpyBackend>().watch = [&](const Instruction& instruction) {
    for (const auto& feature : features_of(instruction)) untested.erase(feature);
  };
  // The spy replays by running the list; the device itself may have a way of its own.
  const auto devices = device().is_cpu() ? std::vector{spy} : std::vector{spy, device()};
  for (const auto& test : conformance::all_cases()) {
    for (const auto& failure : conformance::check(test, devices)) FAIL_CHECK(failure);
  }
  spy.as<SpyBackend>().watch = nullptr;
  for (const auto& feature : untested) FAIL_CHECK("the table has no case for ", feature);
}

TEST_CASE("the check names a wrong result, a wrong gradient and an error") {
  const auto failures_of = [](const std::function<Tensor(const Tensor&)>& twice) {
    return conformance::check({"twice",
                               {{{3, 5}}},
                               [&](const auto& x) { return twice(x[0]); },
                               [](const auto& x) { return reference::add(x[0], x[0]); }},
                              {device()});
  };
  CHECK(failures_of([](const Tensor& x) { return x * 2; }).empty());
  CHECK(failures_of([](const Tensor& x) { return x * 2 + 1e-3; }).size() == 8);
  CHECK(failures_of([](const Tensor& x) { return x + x.detach(); }).size() == 8);
  CHECK(failures_of([](const Tensor& x) { return x.reshape({7}); })
            .at(0)
            .starts_with("twice, contiguous, on "));
}

}  // namespace
}  // namespace stoker::test
