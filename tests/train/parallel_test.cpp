#include <stoker/stoker.h>

#include "support/paired_transport.h"
#include "support/small_fit.h"
#include "support/support.h"

#include <future>

namespace stoker::test {
namespace {

using FitResult = SmallFit::Result;

std::array<FitResult, 2> on_two_ranks(const SmallFit& first, const SmallFit& second) {
  const auto sockets = PairedTransport::sockets();
  const auto run = [&](const SmallFit& fit, int rank) {
    return fit.run({device()}, Ranks(std::make_shared<PairedTransport>(rank, sockets.at(rank))));
  };
  auto other = std::async(std::launch::async, run, second, 1);
  FitResult own = run(first, 0);
  return {std::move(own), other.get()};
}

FitResult shared_among(const SmallFit& fit, const std::string& sharers) {
  if (sharers == "devices") return fit.run({device(), device()});
  const auto [first, second] = on_two_ranks(fit, fit);
  CHECK(first.weights == second.weights);
  return second;
}

void check_follows(const FitResult& found, const FitResult& alone) {
  CHECK(difference(Tensor::from(found.weights), Tensor::from(alone.weights)) < 1e-4);
  REQUIRE(found.progress.history.size() == alone.progress.history.size());
  for (const auto& [epoch, wanted] :
       std::views::zip(found.progress.history, alone.progress.history)) {
    CHECK(epoch.samples == wanted.samples);
    CHECK(epoch.steps == wanted.steps);
    CHECK(epoch.train_loss == doctest::Approx(wanted.train_loss).epsilon(1e-4));
    const Evaluation validation = epoch.validation.value_or(Evaluation());
    CHECK(validation.samples == wanted.samples);
    for (const Metric& metric : wanted.validation.value_or(Evaluation()).metrics())
      CHECK(validation.metric(metric.name).value == doctest::Approx(metric.value).epsilon(1e-3));
  }
}

TEST_CASE("two devices and two ranks follow one, whatever the last batch and the recipe") {
  Random random(5);
  for (int trial = 0; trial < (is_simulated() ? 2 : trials(12)); ++trial) {
    SmallFit fit{.samples = trial == 0 ? 33 : 1 + random.below(60),
                 .batch = trial == 0 ? 16 : 2 + 2 * random.below(12)};
    fit.options.accumulate = trial == 0 ? 1 : 1 + random.below(3);
    fit.options.clip = trial % 3 == 1 ? 0.5 : 0;
    fit.options.average = trial % 4 == 1 ? 0.9 : 0;
    const FitResult alone = fit.run({device()});
    for (const std::string sharers : {"devices", "ranks"}) {
      INFO(sharers, ": ", fit.samples, " samples by ", fit.batch, " x ", fit.options.accumulate);
      check_follows(shared_among(fit, sharers), alone);
    }
  }
}

/// Stops after `steps`, on one rank alone if there are two.
SmallFit stopping(SmallFit fit, std::int64_t steps) {
  const auto done = std::make_shared<std::atomic<std::int64_t>>(0);
  fit.options.on_step = [done](std::int64_t step) { *done = step; };
  fit.options.should_stop = [=] { return *done >= steps; };
  return fit;
}

TEST_CASE("a shared fit resumes at any step: to the same bits, and alone to within rounding") {
  for (const std::string sharers : {"devices", "ranks"}) {
    for (const bool alone : {false, true}) {
      SmallFit fit{.samples = 37, .options = {.epochs = 2}};
      if (!alone)
        fit.layers =
            R"(layers = [{type = "linear", outputs = 9}, {type = "dropout"}, {type = "linear"}])";
      const FitResult whole = shared_among(fit, sharers);
      for (std::int64_t steps = 1; steps < 5; steps += is_simulated() ? 3 : 1) {
        INFO(sharers, " after ", steps);
        const TemporaryFolder folder;
        fit.options.checkpoints = {folder.path(), CheckpointOptions::Earlier::Resume};
        const FitResult stopped = sharers == "ranks" ? on_two_ranks(fit, stopping(fit, steps))[0]
                                                     : shared_among(stopping(fit, steps), sharers);
        CHECK(stopped.progress.steps == steps);
        if (alone) {
          check_follows(fit.run({device()}), whole);
        } else {
          CHECK(shared_among(fit, sharers).weights == whole.weights);
        }
      }
    }
  }
}

TEST_CASE("ranks that differ are told so") {
  CHECK_ERROR(on_two_ranks({}, {.samples = 54}), "rank 1 has other data, settings or layers");
  CHECK_ERROR(on_two_ranks({}, {.options = {.epochs = 4}}), "rank 1 has other data");
  auto model = make_model("mlp", {6}, 3);
  Sgd optimizer(model.parameters());
  CHECK_ERROR(Learner({{model, optimizer}, {model, optimizer}}), "share their weights");
}

}  // namespace
}  // namespace stoker::test
