#include <stoker/dataset/internal/residence.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/indexing.h>

namespace stoker {
namespace {

constexpr auto is_fixed =
    is_one_of<Resize, MaxSide, CenterCrop, Grayscale, Normalize, ToType, ChannelsLast>;
constexpr auto is_move =
    is_one_of<CenterCrop, RandomCrop, PaddedCrop, Flip, VerticalFlip, ChannelsLast>;

bool has_one_shape(const BatchRecipe& recipe) {
  return std::ranges::none_of(recipe.fields(), [](const Field& field) {
    return std::ranges::count(field.shape, Field::any) > 0;
  });
}

/// Most of the memory is left for the model, which has yet to ask for it.
std::int64_t automatic_budget(const Dataset& dataset, Device device) {
  if (!dataset.source().is_steady() || !dataset.has_field("image")) return 0;
  return device.backend().memory().value_or(MemorySizes()).free / 8;
}

BatchSettings stored_settings(const BatchSettings& delivered, Transforms fixed) {
  std::erase_if(fixed, is_one_of<ChannelsLast>);
  return {.batch_size = delivered.batch_size,
          .transforms = std::move(fixed),
          .device = delivered.device,
          .first_index = delivered.first_index};
}

}  // namespace

std::unique_ptr<Residence> Residence::of(const BatchRecipe& recipe,
                                         std::optional<std::int64_t> budget) {
  const BatchSettings& settings = recipe.settings();
  const Transforms& transforms = settings.transforms;
  const Dataset& dataset = recipe.dataset();
  const auto moves = std::ranges::find_if_not(transforms, is_fixed);
  const Transforms fixed(transforms.begin(), moves);
  const bool sizes_may_differ = std::ranges::any_of(dataset.fields(), &Field::varies) &&
                                fixes_size(transforms) && !fixes_size(fixed);
  if (settings.device.is_cpu() || settings.sequences || !has_one_shape(recipe) ||
      !std::all_of(moves, transforms.end(), is_move) || sizes_may_differ) {
    return nullptr;
  }
  const auto room = budget ? *budget : automatic_budget(dataset, settings.device);
  if (room == 0) return nullptr;

  std::unique_ptr<Residence> residence(new Residence(recipe, fixed));
  const bool needs_crops =
      moves != transforms.end() || settings.views > 1 || has_any<ChannelsLast>(transforms);
  if (!has_one_shape(residence->stored_) || (needs_crops && !residence->can_crop()) ||
      residence->bytes() > room) {
    return nullptr;
  }
  residence->move_in();
  return residence;
}

Residence::Residence(const BatchRecipe& recipe, Transforms fixed)
    : recipe_(recipe),
      first_move_(fixed.size()),
      stored_(recipe.dataset(), stored_settings(recipe.settings(), std::move(fixed))),
      table_({{"index", DType::Int64, {}},
              {"newcomer", DType::Int64, {}},
              {"frames", DType::Int32, {recipe.settings().views, 2, 4}}}) {}

bool Residence::can_crop() const {
  const auto& fields = stored_.fields();
  const auto image = std::ranges::find(fields, "image", &Field::name);
  return image != fields.end() && image->shape.rank() == 3 && image->shape.count() <= INT32_MAX &&
         std::ranges::count_if(fields, follows_image, &Field::name) == 1;
}

std::int64_t Residence::bytes() const {
  std::int64_t each = 0;
  for (const Field& field : stored_.fields()) each += field.bytes();
  return Shape{recipe_.dataset().size(), each}.count();
}

void Residence::move_in() {
  const Device device = recipe_.settings().device;
  const auto samples = recipe_.dataset().size();
  for (const Field& field : stored_.fields()) {
    columns_.push_back(empty(field.shape.batched(samples), field.dtype, device));
  }
  is_resident_ = std::vector<std::atomic<bool>>(samples);
}

/// Not on a worker: it waits for the device, and so may throw the consumer's own errors.
void Residence::prepare_last_step() {
  const Device device = recipe_.settings().device;
  if (levels_ || last_step_ || !recipe_.last_normalizer()) return;
  if (!can_crop()) {
    last_step_ = recipe_.last_step(device);
  } else if (const auto& normalizer = recipe_.last_normalizer()) {
    levels_ = normalizer->levels_on(device);
  }
}

Tensor Residence::gather(std::size_t field, const RecordBatch& table) const {
  const auto& [name, dtype, shape, content] = recipe_.fields()[field];
  if (name != "image" || !can_crop()) return take(columns_[field], table["index"]);
  const Tensor crops =
      detail::gather_crops(columns_[field], table["index"], table["frames"],
                           {shape[shape.rank() - 2], shape.back(),
                            has_any<ChannelsLast>(recipe_.settings().transforms), levels_});
  return (recipe_.settings().views > 1 ? crops : crops.select(1, 0)).to(dtype);
}

RecordBatch Residence::assemble(Order& order) {
  prepare_last_step();
  order.table.arrive();
  const RecordBatch& table = order.table.batch;
  const auto& fields = stored_.fields();
  if (order.rows) {
    order.rows->arrive();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      detail::put_rows(columns_[i], table["newcomer"], order.rows->batch[fields[i].name]);
    }
    // Whatever is planned from now on is queued behind those copies.
    for (const auto index : order.newcomers) {
      if (index >= 0) is_resident_[index] = true;
    }
  }
  RecordBatch batch;
  batch.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) batch.add(fields[i].name, gather(i, table));
  if (last_step_) last_step_(batch);
  batch.indices = table.indices;
  return batch;
}

}  // namespace stoker
