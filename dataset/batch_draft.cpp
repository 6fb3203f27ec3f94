#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

namespace stoker {
namespace {

/// Stacks rows, filling up the shorter ones with -1.
Tensor stack_padded(std::span<const Tensor> rows) {
  if (rows.size() == 1) return rows[0].unsqueeze(0);
  Shape shape = rows[0].shape();
  for (const auto& row : rows) {
    std::ranges::transform(shape, row.shape(), shape.begin(), std::ranges::max);
  }
  Tensor batch = full(shape.batched(std::ssize(rows)), -1, rows[0].dtype());
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    Tensor place = batch[i];
    for (int axis = 0; axis < shape.rank(); ++axis) {
      place = place.slice(axis, 0, rows[i].size(axis));
    }
    place.copy_from(rows[i]);
  }
  return batch;
}

}  // namespace

class BatchDraft::Row final : public SampleTarget {
 public:
  Row(BatchDraft& draft, std::int64_t row) : draft_(draft), recipe_(draft.recipe_), row_(row) {}

  void expect_fields(std::size_t count) override {
    if (count != recipe_.made_.size()) {
      fail("it has {} fields, and the first sample has {}", count, recipe_.made_.size());
    }
  }

  std::byte* place(std::size_t field, std::string_view name, DType dtype,
                   const Shape& shape) override {
    const Field& first = recipe_.made_[field];
    const int place = recipe_.places_[field];
    const auto fits = [](std::int64_t wanted, std::int64_t size) {
      return wanted == size || wanted == Field::any;
    };
    if (name != first.name || dtype != first.dtype ||
        !std::ranges::equal(place < 0 ? recipe_.delivered_[field].shape : first.shape, shape,
                            fits)) {
      refuse_unlike({std::string(name), dtype, shape}, first);
    }
    const auto rows = std::ssize(draft_.indices_);
    if (place < 0) {
      const bool channels_last = has_any<ChannelsLast>(recipe_.settings_.transforms);
      return place_in(draft_.apart_[field * rows + row_], {first.name, dtype, shape},
                      channels_last);
    }
    if (recipe_.mixer_ && name == "label") {
      return reinterpret_cast<std::byte*>(&draft_.labels_[row_]);
    }
    return draft_.staging_->address + recipe_.layout_.offset_of(place, rows) + row_ * first.bytes();
  }

  bool is_large() const override { return recipe_.bytes() > 8 << 20; }

 private:
  BatchDraft& draft_;
  const BatchRecipe& recipe_;
  std::int64_t row_;
};

BatchDraft::BatchDraft(const BatchRecipe& recipe, std::span<const std::int64_t> indices,
                       Random epoch, std::int64_t first_position)
    : recipe_(recipe),
      indices_(indices.begin(), indices.end()),
      epoch_(epoch),
      first_position_(first_position),
      staging_(recipe.settings_.device.backend().allocate_staging(
          recipe.layout_.bytes(std::ssize(indices)))),
      apart_(recipe.layout_.fields().size() < recipe.made_.size()
                 ? recipe.made_.size() * indices.size()
                 : 0),
      labels_(recipe.mixer_ ? indices.size() : 0) {}

void BatchDraft::fill(std::int64_t first, std::int64_t last, const std::stop_token& stop) {
  if (recipe_.copies_rows_) {
    return recipe_.layout_.copy_rows(staging_->address, recipe_.dataset_.source(), indices_, first,
                                     last, recipe_.normalizer_ ? &*recipe_.normalizer_ : nullptr,
                                     stop);
  }
  SampleReader reader(recipe_.plan());
  for (auto row = first; row < last && !stop.stop_requested(); ++row) {
    Row target(*this, row);
    reader.read(indices_[row], epoch_.fork(first_position_ + row), target, stop);
  }
}

void BatchDraft::mix(const Mixer& mixer) {
  const InStage transforming(Stage::Transforming);
  const auto view = [&](std::string_view name) {
    const auto& fields = recipe_.layout_.fields();
    return recipe_.layout_.view(std::ranges::find(fields, name, &Field::name) - fields.begin(),
                                std::ssize(indices_), staging_, Device());
  };
  mixer.mix(view("image"), labels_, view("label").data<float>().data(),
            epoch_.fork(~first_position_));
}

Arriving BatchDraft::finish() {
  if (recipe_.mixer_) mix(*recipe_.mixer_);
  const Device device = recipe_.settings_.device;
  std::optional<InStage> uploading;
  if (!device.is_cpu()) uploading.emplace(Stage::Uploading);
  auto [buffer, fence] = device.backend().upload(staging_);
  Arriving result{{}, std::move(fence)};
  const auto rows = std::ssize(indices_);
  std::int64_t bytes = 0;
  for (std::size_t field = 0; field < recipe_.made_.size(); ++field) {
    const int place = recipe_.places_[field];
    Tensor values = place >= 0
                        ? recipe_.layout_.view(place, rows, buffer, device)
                        : stack_padded(std::span(apart_).subspan(field * rows, rows)).to(device);
    bytes += values.count() * size_of(recipe_.delivered_[field].dtype);
    result.batch.add(recipe_.made_[field].name, std::move(values));
  }
  StageLog::effort().bytes_delivered += bytes;
  result.batch.indices = std::move(indices_);
  return result;
}

}  // namespace stoker
