#include "trained_model.h"

#include <fmt/core.h>

namespace stoker::cli {

TrainedModel read_trained_model(const Flags& flags) {
  for (const char* name : {"classes", "channels", "depth", "views"}) {
    if (flags.given(name)) throw UsageError(fmt::format("--{} is decided by the run", name));
  }
  DataSettings settings = read_data_flags(flags, false);
  Run run = load_run(flags.operand(0));
  if (flags.given("planes")) run.images.planes = settings.open.images.planes;
  Sequential model = run.make_model();
  load_weights(model, flags.operand(0));
  model.to(settings.loader.device);
  if (!flags.given("transform")) settings.loader.transform = run.validation_transform;
  settings.loader.mode = settings.loader.mode.value_or(Mode::Eval);  // Even if it is shuffled.
  if (!flags.given("resident")) settings.loader.resident_bytes = 0;  // There is no second pass.
  return {std::move(settings), std::move(run), std::move(model)};
}

}  // namespace stoker::cli
