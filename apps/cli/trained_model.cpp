#include "trained_model.h"

#include <stoker/device/internal/fail.h>

#include "run_folder.h"

#include <format>

namespace stoker::cli {

std::pair<Run, Sequential> load_model(const std::string& path, Device device) {
  const Saved saved = Saved::load(path);
  if (!saved.run) fail("{} has weights alone; give the run's folder", path);
  Sequential model = saved.run->make_model();
  try {
    model.load_state(saved.weights);
  } catch (const Error& error) {
    fail("{}: {}", saved.file, error.what());
  }
  model.to(device);
  return {*saved.run, std::move(model)};
}

TrainedModel read_trained_model(const Flags& flags) {
  for (const char* name : {"classes", "channels", "depth", "views", "context", "vocabulary"}) {
    if (flags.given(name)) throw UsageError(std::format("--{} is decided by the run", name));
  }
  DataSettings settings = read_data_flags(flags, false);
  auto [run, model] = load_model(flags.operand(0), settings.loader.device);
  if (flags.given("planes")) run.images.planes = settings.open.images.planes;
  // The logits of a window grow with the vocabulary.
  if (run.vocabulary && !flags.given("batch-size")) settings.loader.batch_size = 12;
  if (!flags.given("transform")) settings.loader.transform = run.validation_transform;
  settings.loader.mode = settings.loader.mode.value_or(Mode::Eval);  // Even if it is shuffled.
  if (!flags.given("resident")) settings.loader.resident_bytes = 0;  // There is no second pass.
  return {std::move(settings), std::move(run), std::move(model)};
}

}  // namespace stoker::cli
