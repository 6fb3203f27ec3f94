#include <stoker/dataset/internal/batch_layout.h>
#include <stoker/dataset/internal/sample_reader.h>
#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/dataset/transforms/steps.h>
#include <stoker/device/internal/fail.h>

#include <utility>

namespace stoker {
namespace {

/// Gives each field a tensor of its own.
class RecordTarget final : public SampleTarget {
 public:
  explicit RecordTarget(bool channels_last) : channels_last_(channels_last) {}

  std::byte* place(std::size_t /*field*/, std::string_view name, DType dtype, const Shape& shape,
                   Content content) override {
    if (!record.contains(name)) record.add(std::string(name), {}, content);
    return place_in(record[name], {std::string(name), dtype, shape}, channels_last_);
  }

  Record record;

 private:
  bool channels_last_;
};

std::size_t hash_of(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()(image::as_text(image::as_octets(bytes)));
}

}  // namespace

std::byte* SampleTarget::place_in(Tensor& value, const Field& field, bool channels_last) {
  if (!value.defined()) {
    const Layout layout = Layout::contiguous(field.dtype, field.shape);
    value =
        Tensor::wrap(Device().backend().allocate(field.bytes()),
                     channels_last && field.name == "image" ? with_channels_last(layout) : layout);
  }
  if (value.shape() != field.shape || value.dtype() != field.dtype) {
    fail("its views differ in the size or type of '{}'", field.name);
  }
  return memory_of(value).data();
}

std::int64_t SamplePlan::cache_slots(const Schema& schema) {
  return schema.size * std::ranges::count_if(schema.fields, &Field::varies);
}

SampleReader::SampleReader(const SamplePlan& plan)
    : plan_(plan),
      channels_last_(has_any<ChannelsLast>(plan.transforms)),
      stored_(plan.source),
      cached_(plan.source.schema().fields.size()),
      files_(cached_.size()) {}

void SampleReader::read(std::int64_t index, Random random, SampleTarget& target,
                        const std::stop_token& stop) {
  const Scratch scratch;
  try {
    if (!load(index, stop)) return;
    const InStage transforming(Stage::Transforming);
    for (int view = 0; view < plan_.views; ++view) make_view(view, random.fork(view), target);
  } catch (...) {
    rethrow_for_sample(index, plan_.source.name(index));
  }
}

Record SampleReader::get(std::int64_t index, Random random) {
  RecordTarget target(channels_last_);
  read(index, random, target);
  return std::move(target.record);
}

bool SampleReader::load(std::int64_t index, const std::stop_token& stop) {
  const Schema& schema = plan_.source.schema();
  const auto for_each_file = [&](const auto& visit) {
    std::int64_t slot = index;
    for (std::size_t field = 0; field < schema.fields.size(); ++field) {
      if (schema.fields[field].varies()) visit(field, std::exchange(slot, slot + schema.size));
    }
  };
  for_each_file([&](std::size_t field, std::int64_t slot) {
    cached_[field] = plan_.cache != nullptr ? plan_.cache->find(slot) : nullptr;
    stored_[field].is_wanted = cached_[field] == nullptr;
  });
  if (!stored_.read(index, stop)) return false;
  for_each_file(
      [&](std::size_t field, std::int64_t slot) { open_file(field, slot, cached_[field]); });
  return true;
}

void SampleReader::open_file(std::size_t field, std::int64_t slot,
                             const ImageCache::Entry* cached) {
  const Schema& schema = plan_.source.schema();
  const Field& kind = schema.fields[field];
  const auto& value = stored_[field];
  auto& file = files_[field];
  // A dataset of the user's may give other bytes next time.
  const auto hash = plan_.cache != nullptr && value.given.defined() ? hash_of(value.bytes) : 0;
  if (cached != nullptr && cached->file_hash == hash) {
    file.emplace(cached->header, cached->shrink, cached->pixels);
    if (kind.name == "image") ++StageLog::effort().cache_hits;
    return;
  }
  const auto open = [&] {
    const bool is_mask = kind.name == "mask";
    auto& opened = file.emplace(
        value.bytes,
        image::Wanted{kind.channels(), kind.dtype, is_mask, schema.use_exif, schema.clip_grey},
        is_mask ? image::Planes() : schema.planes);
    const Size size(opened.header().upright_height(), opened.header().upright_width());
    if (!is_mask) opened.allow_shrink(allowed_shrink(plan_.transforms, size));
    if (plan_.views > 1) opened.whole();
    return &opened;
  };
  image::ImageFile* opened = open();
  try {
    if (plan_.cache != nullptr && cached == nullptr) plan_.cache->offer(slot, *opened, hash);
  } catch (const Error&) {
    open();  // The damage may lie outside the crop, and the cache must change nothing.
  }
}

void SampleReader::make_view(int view, Random random, SampleTarget& target) {
  const Scratch scratch;
  const auto& fields = plan_.source.schema().fields;
  sample_.clear();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (auto& file = files_[i]) {
      sample_.add(fields[i].name, *file);
    } else {
      sample_.add(fields[i].name, fields[i].dtype, stored_[i].shape, stored_[i].bytes.data(),
                  fields[i].content);
    }
  }
  apply_each(plan_.transforms, sample_, random);
  if (channels_last_) sample_.require_channels();
  sample_.check_mask();

  target.expect_fields(sample_.parts().size());
  for (std::size_t i = 0; i < sample_.parts().size(); ++i) {
    Sample::Part& part = sample_.parts()[i];
    const bool has_views = plan_.views > 1 && follows_image(part.name);
    if (view > 0 && !has_views) continue;
    const Shape shape = part.delivered_shape();
    const DType dtype = part.delivered_type();
    if (part.picture) image::Extent::of(shape);  // The limit holds for what transforms make, too.
    std::byte* place = target.place(i, part.name, dtype,
                                    has_views ? shape.batched(plan_.views) : shape, part.content);
    part.write(place + view * shape.count() * size_of(dtype),
               channels_last_ && part.name == "image", target.is_large());
  }
}

Record get_transformed(const Dataset& dataset, std::int64_t index, const Transforms& transforms,
                       Random random) {
  dataset.check_indices({&index, 1});
  check_transforms(transforms);
  return SampleReader({dataset.source(), transforms}).get(index, random);
}

}  // namespace stoker
