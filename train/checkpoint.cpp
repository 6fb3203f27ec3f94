#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/safetensors.h>
#include <stoker/device/internal/fail.h>
#include <stoker/train/internal/checkpoint_folder.h>
#include <stoker/train/internal/named_tensors.h>

#include <format>
#include <map>

namespace stoker {
namespace {

namespace fs = std::filesystem;

constexpr int checkpoint_version = 1;
constexpr const char* facts_name = "stoker.checkpoint";

bool is_partial_checkpoint(const std::string& name) {
  return (name.starts_with(".step-") || name.starts_with(".best.")) &&
         name.ends_with(".safetensors.partial");
}

}  // namespace

CheckpointContent CheckpointContent::read(const fs::path& file) {
  CheckpointContent content{load_safetensors(file), {}};
  if (!Checkpoint::is_one(content.tensors)) fail("{} is no checkpoint", file);
  content.facts =
      nlohmann::json::parse(content.tensors[facts_name].to_vector<std::uint8_t>(), nullptr, false);
  if (!content.facts.is_object()) fail("{} is damaged", file);
  if (content.facts["version"] != checkpoint_version) {
    fail("{} has version {}, and this Stoker reads version {}; upgrade Stoker", file,
         content.facts["version"].dump(), checkpoint_version);
  }
  return content;
}

bool Checkpoint::is_one(const Record& tensors) { return tensors.contains(facts_name); }

Checkpoint Checkpoint::load(const fs::path& file) {
  const auto [tensors, facts] = CheckpointContent::read(file);
  const Record average = with_prefix(tensors, "average.");
  return {average.field_count() > 0 ? average : with_prefix(tensors, "model."),
          facts.value("description", "")};
}

std::vector<fs::path> Checkpoint::list(const fs::path& folder) {
  std::map<std::int64_t, fs::path, std::greater<>> by_step;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    const std::string stem = entry.path().stem();
    if (!stem.starts_with("step-") || entry.path().extension() != ".safetensors") continue;
    if (const auto step = whole_number(stem.substr(5))) by_step[*step] = entry.path();
  }
  std::vector<fs::path> files;
  files.reserve(by_step.size());
  for (const auto& [step, file] : by_step) files.push_back(file);
  return files;
}

CheckpointFolder::CheckpointFolder(CheckpointOptions options)
    : options_(std::move(options)), lock_(options_.folder, false) {
  using enum CheckpointOptions::Earlier;
  if (options_.keep < 1 || options_.every_epochs.value_or(1) < 1)
    fail("checkpoints: `keep` and `every_epochs` must be at least 1");
  if (!lock_.held()) fail("{} is in use by another run", options_.folder);
  const bool has_earlier = !Checkpoint::list(options_.folder).empty();
  if (has_earlier && options_.earlier == Refuse)
    fail("{} has checkpoints already; resume or replace them, or choose another folder",
         options_.folder);
  holds_this_fit_ = has_earlier && options_.earlier == Resume;
  for (const auto& entry : fs::directory_iterator(options_.folder)) {
    if (is_partial_checkpoint(entry.path().filename())) remove(entry.path());
  }
}

CheckpointFolder::~CheckpointFolder() {
  std::error_code not_empty;
  remove(options_.folder, not_empty);
}

std::optional<fs::path> CheckpointFolder::latest() const {
  return holds_this_fit_ ? std::optional(Checkpoint::list(options_.folder).at(0)) : std::nullopt;
}

Record CheckpointFolder::best_weights() const {
  const auto file = Checkpoint::best_in(options_.folder);
  return holds_this_fit_ && exists(file) ? Checkpoint::load(file).weights : Record();
}

bool CheckpointFolder::is_due_after(std::int64_t epochs) const {
  return options_.every_epochs ? epochs % *options_.every_epochs == 0
                               : Clock::now() - saved_at_ >= 9 * time_to_save_;
}

void CheckpointFolder::write(const fs::path& file, CheckpointContent content) const {
  content.facts.update({{"version", checkpoint_version}, {"description", options_.description}});
  const std::string text =
      content.facts.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  content.tensors.add(facts_name,
                      Tensor::from(std::vector<std::uint8_t>(text.begin(), text.end())));
  save_safetensors(file, content.tensors);
}

fs::path CheckpointFolder::save(std::int64_t step, CheckpointContent content, const Record& best) {
  const fs::path& folder = options_.folder;
  if (!std::exchange(holds_this_fit_, true)) {
    const auto earlier = Checkpoint::list(folder);
    std::for_each(earlier.rbegin(), earlier.rend(), [](const fs::path& file) { remove(file); });
    remove(Checkpoint::best_in(folder));
  }
  // First, so that it is never older than the checkpoint that tells of it.
  if (best.field_count() > 0) {
    CheckpointContent weights{{}, nlohmann::json::object()};
    add_prefixed(weights.tensors, "model.", best);
    write(Checkpoint::best_in(folder), std::move(weights));
  }
  auto file = folder / std::format("step-{:09}.safetensors", step);
  write(file, std::move(content));
  sync_folder(folder);
  const auto files = Checkpoint::list(folder);
  for (auto i = options_.keep; i < std::ssize(files); ++i) remove(files[i]);

  return file;
}

}  // namespace stoker
