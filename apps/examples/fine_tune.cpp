// Fine-tunes a ResNet-18 with all of the Learner's help. Run it again to go on after a stop.
//
//   fine_tune PHOTOS RUN WEIGHTS   PHOTOS has train and val parts; WEIGHTS may be
//   hf:timm/resnet18.a1_in1k

#include <stoker/stoker.h>

#include <csignal>
#include <iostream>

namespace {

volatile std::sig_atomic_t interrupted = 0;

void fine_tune(const std::string& photos, const std::filesystem::path& run,
               const std::string& weights) {
  const auto data = stoker::open(photos);
  const auto transform = stoker::parse_transforms("random_resized_crop=128:0.5:1,flip,normalize");
  stoker::DataLoader training(data, {.shuffle = true, .transform = transform});
  stoker::DataLoader validation(stoker::open(photos, {.split = "val"}),
                                {.transform = without_augmentation(transform)});

  auto model = stoker::make_model("resnet18", {3, 128, 128}, std::ssize(data.classes()));
  load_pretrained(model, stoker::load_safetensors(stoker::find_weights(weights)));
  stoker::AdamW optimizer(model.parameters());
  stoker::Learner learner(model, optimizer, {.loss = stoker::ClassLoss{.smoothing = 0.1F}});

  const stoker::History& history = learner.progress().history;
  stoker::Dashboard dashboard(history, {.epochs = 4});
  stoker::MetricsLog log(run);
  learner.fit(
      training, validation,
      {.epochs = 4,
       .patience = 2,
       .checkpoints = {run / "checkpoints", stoker::CheckpointOptions::Earlier::Resume},
       .on_progress = [&](const auto& so_far, double share) { dashboard.progress(so_far, share); },
       .on_epoch =
           [&](const auto& epoch) {
             dashboard.finished(epoch);
             log.update(history);
           },
       .should_stop = [] { return interrupted != 0; }});
  log.update(history);
  if (learner.progress().was_stopped) return;
  save_safetensors(run / "model.safetensors", model.state());
  stoker::HtmlReport{.classes = data.classes()}.save(run / "report.html", history,
                                                     evaluate(model, validation));
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4) throw stoker::Error("usage: fine_tune PHOTOS RUN WEIGHTS");
  std::signal(SIGINT, [](int) { interrupted = 1; });
  fine_tune(arguments[1], arguments[2], arguments[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
