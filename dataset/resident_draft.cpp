#include <stoker/dataset/internal/residence.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/transforms/steps.h>

namespace stoker {

ResidentDraft::ResidentDraft(const Residence& residence, const detail::BatchPlan& plan)
    : residence_(residence),
      plan_(plan),
      newcomers_(plan.rows(), -1),
      frames_per_row_(2 * residence.recipe_.settings().views),
      frames_(plan.rows() * frames_per_row_) {}

BatchDraft& ResidentDraft::new_rows() {
  const std::scoped_lock lock(mutex_);
  const BatchRecipe& stored = residence_.stored_;
  return new_rows_ ? *new_rows_ : new_rows_.emplace(stored, plan_, stored.dataset().source());
}

void ResidentDraft::fill(std::int64_t first, std::int64_t last, const std::stop_token& stop) {
  for (auto row = first; row < last; ++row) {
    newcomers_[row] = residence_.is_resident_[plan_.indices[row]] ? -1 : plan_.indices[row];
  }
  if (residence_.can_crop()) draw_frames(first, last);
  for (auto end = first; first < last; first = ++end) {
    while (end < last && newcomers_[end] >= 0) ++end;
    if (end > first) new_rows().fill(first, end, stop);
  }
}

void ResidentDraft::erase(std::int64_t row) {
  if (new_rows_) new_rows_->erase(row);
  newcomers_.erase(newcomers_.begin() + row);
  const auto gone = frames_.begin() + row * frames_per_row_;
  frames_.erase(gone, gone + frames_per_row_);
}

/// By the host's own transforms, on a picture that has no pixels.
void ResidentDraft::draw_frames(std::int64_t first, std::int64_t last) {
  const InStage transforming(Stage::Transforming);
  const BatchSettings& settings = residence_.recipe_.settings();
  const Shape& stored =
      std::ranges::find(residence_.stored_.fields(), "image", &Field::name)->shape;
  const Scratch scratch;
  Sample sample;
  for (auto crop = first * settings.views; crop < last * settings.views; ++crop) {
    const Random random = plan_.draws(crop / settings.views);
    sample.clear();
    sample.add("image", DType::UInt8, stored.part(1, 3), nullptr);
    apply_each(settings.transforms, sample, random.fork(crop % settings.views),
               residence_.first_move_);
    std::ranges::copy(sample.image().frames(), &frames_[2 * crop]);
  }
}

Residence::Order ResidentDraft::finish() {
  const Device device = residence_.recipe_.settings().device;
  const BatchLayout& layout = residence_.table_;
  const auto rows = plan_.rows();
  const auto staging = device.backend().allocate_staging(layout.bytes(rows));
  const auto put = [&](std::size_t field, const auto& values) {
    std::ranges::copy(std::as_bytes(std::span(values)),
                      staging->address + layout.offset_of(field, rows));
  };
  put(0, plan_.indices);
  put(1, newcomers_);
  put(2, frames_);

  Residence::Order order;
  Effort& effort = StageLog::effort();
  const auto delivered_before = effort.bytes_delivered;
  if (new_rows_) order = {{}, new_rows_->finish(), std::move(newcomers_)};
  effort.bytes_delivered = delivered_before;
  for (const Field& field : residence_.recipe_.fields()) {
    effort.bytes_delivered += rows * field.bytes();
  }

  const InStage uploading(Stage::Uploading);
  const auto buffer = order.table.upload(staging, device);
  for (std::size_t i = 0; i < layout.fields().size(); ++i) {
    order.table.batch.add(layout.fields()[i].name, layout.view(i, rows, buffer, device));
  }
  order.table.batch.indices = plan_.indices;
  return order;
}

}  // namespace stoker
