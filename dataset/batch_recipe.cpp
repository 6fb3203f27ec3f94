#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>
#include <stoker/tensor/elementwise.h>

namespace stoker {
namespace {

constexpr int most_views = 64;

/// Fields with a row for each object in the image.
bool counts_objects(const Field& field) {
  return field.shape.rank() > 0 &&
         (field.name == "boxes" || field.name == "box_labels" || field.name == "keypoints");
}

bool can_copy_rows(const Dataset& dataset, const BatchSettings& settings) {
  return settings.views == 1 && !settings.sequences &&
         std::ranges::all_of(settings.transforms, is_one_of<Normalize>) &&
         std::ranges::none_of(dataset.fields(), [](const Field& f) {
           return f.varies() || counts_objects(f) || f.content == Content::List;
         });
}

}  // namespace

BatchRecipe::BatchRecipe(Dataset dataset, BatchSettings settings)
    : dataset_(std::move(dataset)),
      settings_(std::move(settings)),
      copies_rows_(can_copy_rows(dataset_, settings_)) {
  const Transforms& transforms = settings_.transforms;
  check_transforms(transforms);
  if (settings_.views < 1 || settings_.views > most_views) {
    fail("views is {}, and must be from 1 to {}", settings_.views, most_views);
  }
  if (settings_.cache_bytes < 0) {
    fail("the cache's size is {}, and cannot be negative", settings_.cache_bytes);
  }
  if (dataset_.size() == 0) return;
  if (!has_any<CustomTransform>(transforms) && (!transforms.empty() || settings_.views > 1)) {
    dataset_.field("image");
  }

  // Images travel to a device as integers, which for uint8 is a quarter of the bytes.
  const Transforms for_device = settings_.travels ? take_last_steps() : Transforms();
  if (copies_rows_) {
    made_ = dataset_.fields();
  } else {
    const auto get = [&](std::int64_t i) { return SampleReader(plan(dataset_.source())).get(i); };
    const Record first = from_first_good_sample(settings_.first_index, dataset_.size(), get);
    for (const auto& [name, value] : first) {
      Field& field =
          made_.emplace_back(Field{name, value.dtype(), value.shape(), first.content(name)});
      if (dataset_.has_field(name) && !is_string(dataset_.field(name).content) &&
          !is_string(field.content) && dataset_.field(name).shape.rank() == value.rank()) {
        field.content = dataset_.field(name).content;
      }
    }
  }
  if (copies_rows_ && !transforms.empty()) {
    normalizer_.emplace(std::get<Normalize>(transforms[0]), dataset_.field("image"));
    std::ranges::find(made_, "image", &Field::name)->dtype = DType::Float32;
  }
  if (has_any<MixUp, CutMix>(transforms)) {
    mixer_.emplace(transforms, made_, std::ssize(dataset_.classes()));
  }
  const auto is_list = [](const Field& field) {
    return field.content == Content::List && !counts_objects(field);
  };
  if (!settings_.sequences && std::ranges::any_of(made_, is_list)) {
    settings_.sequences.emplace();
    for (const Field& field : made_) {
      if (is_list(field)) settings_.sequences->fields.emplace_back(field.name);
    }
  }
  if (settings_.sequences) padder_.emplace(*settings_.sequences, made_, settings_.batch_size);
  lay_out();
  if (!for_device.empty()) normalize_on_device(for_device);

  const auto slots = SamplePlan::cache_slots(dataset_.source().schema());
  if (settings_.cache_bytes > 0 && slots > 0) {
    cache_ = std::make_unique<ImageCache>(slots, settings_.cache_bytes);
  }
}

Transforms BatchRecipe::take_last_steps() {
  Transforms& transforms = settings_.transforms;
  const auto first = std::find_if_not(transforms.rbegin(), transforms.rend(),
                                      is_one_of<Normalize, ToType, ChannelsLast>)
                         .base();
  const auto lead = std::find_if(first, transforms.end(), is_one_of<Normalize, ToType>);
  if (lead == transforms.end() || has_any<MixUp, CutMix, CustomTransform>(transforms) ||
      std::any_of(transforms.begin(), lead, is_one_of<ToType>) ||
      std::any_of(lead + 1, transforms.end(), is_one_of<Normalize>) ||
      (is_one_of<ToType>(*lead) && !image::is_pixel_type(dataset_.field("image").dtype))) {
    return {};
  }
  const auto moved = std::stable_partition(lead, transforms.end(), is_one_of<ChannelsLast>);
  Transforms steps(moved, transforms.end());
  transforms.erase(moved, transforms.end());
  // A change of type alone brings pixels to 0..1.
  if (is_one_of<ToType>(steps.front())) steps.insert(steps.begin(), Normalize{{0}, {1}});
  return steps;
}

void BatchRecipe::normalize_on_device(const Transforms& steps) {
  Field& image = *std::ranges::find(delivered_, "image", &Field::name);
  const Shape one_view = image.shape.part(settings_.views > 1 ? 1 : 0, image.shape.rank());
  on_device_.emplace(std::get<Normalize>(steps.front()), Field{image.name, image.dtype, one_view});
  image.dtype = steps.size() > 1 ? std::get<ToType>(steps.back()).dtype : DType::Float32;
}

void BatchRecipe::lay_out() {
  const auto rows = settings_.batch_size;
  // A batch of one image can have any size.
  const bool is_unsized = rows == 1 && !copies_rows_ && !padder_ && !mixer_ &&
                          !fixes_size(settings_.transforms) &&
                          (has_any<CustomTransform>(settings_.transforms) ||
                           std::ranges::any_of(dataset_.fields(), &Field::varies));
  std::vector<Field> together;
  for (const Field& field : made_) {
    Field& delivered =
        delivered_.emplace_back(mixer_ && field.name == "label" ? mixer_->label() : field);
    bytes_ += Shape{rows, delivered.bytes()}.count();
    const int rank = field.shape.rank();
    if (padder_ && padder_->pads(field.name)) {
      delivered.shape[0] = Field::any;
      delivered.content = Content::Numbers;
    } else if (is_string(field.content)) {
      delivered.shape[0] = Field::any;
      strings_.push_back(places_.size());
    } else if (counts_objects(field)) {
      delivered.shape[settings_.views > 1 && follows_image(field.name) ? 1 : 0] = Field::any;
    } else if (is_unsized && rank >= 2 && follows_image(field.name)) {
      delivered.shape[rank - 2] = delivered.shape[rank - 1] = Field::any;
    }
    const bool is_apart = std::ranges::count(delivered.shape, Field::any) > 0;
    places_.push_back(is_apart ? -1 : static_cast<int>(together.size()));
    if (!is_apart) together.push_back(delivered);
  }
  if (padder_) padder_->list_added_fields(delivered_);
  layout_ = BatchLayout(std::move(together), has_any<ChannelsLast>(settings_.transforms));
  bytes_ = std::max(bytes_, layout_.bytes(rows));
  if (bytes_ > memory_budget()) {
    fail("a batch of {} samples takes {} MB, more than this machine's memory; lower the batch size",
         rows, bytes_ / 1'000'000);
  }
}

std::function<void(RecordBatch&)> BatchRecipe::last_step(Device device) const {
  if (!on_device_) return {};
  return [levels = on_device_->levels_on(device),
          dtype = std::ranges::find(delivered_, "image", &Field::name)->dtype](RecordBatch& batch) {
    batch["image"] = multiply_add(batch["image"], levels.scale, levels.shift).to(dtype);
  };
}

}  // namespace stoker
