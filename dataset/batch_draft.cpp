#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <cstring>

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

  std::byte* place(std::size_t field, std::string_view name, DType dtype, const Shape& shape,
                   Content content) override {
    const Field& first = recipe_.made_[field];
    const int place = recipe_.places_[field];
    const auto fits = [](std::int64_t wanted, std::int64_t size) {
      return wanted == size || wanted == Field::any;
    };
    if (name != first.name || is_string(content) != is_string(first.content) ||
        dtype != first.dtype ||
        !std::ranges::equal(place < 0 ? recipe_.delivered_[field].shape : first.shape, shape,
                            fits)) {
      refuse_unlike({std::string(name), dtype, shape, content}, first);
    }
    if (place < 0) {
      if (const auto strings = draft_.strings(field); !strings.empty()) {
        strings[row_].resize(shape[0]);
        return reinterpret_cast<std::byte*>(strings[row_].data());
      }
      if (recipe_.padder_ && recipe_.padder_->pads(name)) {
        recipe_.padder_->check_length(draft_.plan_, row_, name, shape[0]);
      }
      const bool channels_last = has_any<ChannelsLast>(recipe_.settings_.transforms);
      return place_in(draft_.apart(field)[row_], {first.name, dtype, shape}, channels_last);
    }
    if (recipe_.mixer_ && name == "label") {
      return reinterpret_cast<std::byte*>(&draft_.labels_[row_]);
    }
    return draft_.staging_->address + recipe_.layout_.offset_of(place, draft_.room_) +
           row_ * first.bytes();
  }

  bool is_large() const override { return recipe_.bytes() > 8 << 20; }

 private:
  BatchDraft& draft_;
  const BatchRecipe& recipe_;
  std::int64_t row_;
};

BatchDraft::BatchDraft(const BatchRecipe& recipe, const detail::BatchPlan& plan,
                       const Source& source)
    : recipe_(recipe),
      plan_(plan),
      source_(source),
      room_(plan.rows()),
      staging_(recipe.settings_.device.backend().allocate_staging(recipe.layout_.bytes(room_))),
      apart_(recipe.layout_.fields().size() + recipe.strings_.size() < recipe.made_.size()
                 ? recipe.made_.size() * room_
                 : 0),
      strings_(recipe.strings_.size() * room_),
      labels_(recipe.mixer_ ? room_ : 0) {}

void BatchDraft::fill(std::int64_t first, std::int64_t last, const std::stop_token& stop) {
  if (recipe_.copies_rows_) {
    return recipe_.layout_.copy_rows(staging_->address, source_, plan_.indices, first, last,
                                     recipe_.normalizer_ ? &*recipe_.normalizer_ : nullptr, stop,
                                     strings_);
  }
  SampleReader reader(recipe_.plan(source_));
  for (auto row = first; row < last && !stop.stop_requested(); ++row) {
    // An attempt that failed may have left some behind.
    for (auto at = row; at < std::ssize(apart_); at += room_) apart_[at] = {};
    Row target(*this, row);
    reader.read(plan_.indices[row], plan_.draws(row), target, stop);
  }
}

void BatchDraft::erase(std::int64_t row) {
  for (std::size_t field = 0; field < recipe_.made_.size(); ++field) {
    const int place = recipe_.places_[field];
    if (const auto texts = strings(field); !texts.empty()) {
      std::shift_left(texts.begin() + row, texts.end(), 1);
      continue;
    }
    if (place < 0) {
      std::shift_left(apart(field).begin() + row, apart(field).end(), 1);
      continue;
    }
    const auto bytes = recipe_.layout_.fields()[place].bytes();
    std::byte* gap = staging_->address + recipe_.layout_.offset_of(place, room_) + row * bytes;
    std::memmove(gap, gap + bytes, (plan_.rows() - row - 1) * bytes);
  }
  if (recipe_.mixer_) labels_.erase(labels_.begin() + row);
}

std::span<Tensor> BatchDraft::apart(std::size_t field) {
  return std::span(apart_).subspan(field * room_, plan_.rows());
}

std::span<std::string> BatchDraft::strings(std::size_t field) {
  const auto found = std::ranges::find(recipe_.strings_, field);
  if (found == recipe_.strings_.end()) return {};
  return std::span(strings_).subspan((found - recipe_.strings_.begin()) * room_, plan_.rows());
}

Tensor BatchDraft::view(std::size_t place, const std::shared_ptr<Buffer>& buffer,
                        Device device) const {
  const Tensor all = recipe_.layout_.view(place, room_, buffer, device);
  return plan_.rows() < room_ ? all.slice(0, 0, plan_.rows()) : all;
}

void BatchDraft::mix(const Mixer& mixer) {
  const InStage transforming(Stage::Transforming);
  const auto staged = [&](std::string_view name) {
    const auto& fields = recipe_.layout_.fields();
    return view(std::ranges::find(fields, name, &Field::name) - fields.begin(), staging_, Device());
  };
  mixer.mix(staged("image"), labels_, staged("label").data<float>().data(), plan_.batch_draws());
}

Arriving BatchDraft::finish() {
  if (recipe_.mixer_) mix(*recipe_.mixer_);
  const Device device = recipe_.settings_.device;
  const auto& padder = recipe_.padder_;
  std::optional<InStage> uploading;
  if (!device.is_cpu()) uploading.emplace(Stage::Uploading);
  Arriving result;
  const auto buffer = result.upload(staging_, device);
  result.batch.reserve(recipe_.delivered_.size());
  for (std::size_t field = 0; field < recipe_.made_.size(); ++field) {
    const auto& name = recipe_.made_[field].name;
    const int place = recipe_.places_[field];
    if (const auto texts = strings(field); !texts.empty()) {
      for (const auto& text : texts) StageLog::effort().bytes_delivered += std::ssize(text);
      result.batch.strings.push_back(
          {name,
           recipe_.made_[field].content,
           field,
           {std::make_move_iterator(texts.begin()), std::make_move_iterator(texts.end())}});
      continue;
    }
    result.batch.add(name, place >= 0                     ? view(place, buffer, device)
                           : padder && padder->pads(name) ? padder->pad(name, apart(field), plan_)
                                                          : stack_padded(apart(field)));
  }
  for (std::size_t field = 0; padder && field < recipe_.made_.size(); ++field) {
    const auto& name = recipe_.made_[field].name;
    if (padder->pads(name)) padder->describe(name, apart(field), plan_, result.batch);
  }
  if (!device.is_cpu() && !apart_.empty()) result.upload_host_fields(device);

  auto delivered = recipe_.delivered_.begin();
  for (const auto& [name, values] : result.batch) {
    while (is_string(delivered->content)) ++delivered;
    StageLog::effort().bytes_delivered += values.count() * size_of((delivered++)->dtype);
  }
  result.batch.indices = plan_.indices;
  return result;
}

}  // namespace stoker
