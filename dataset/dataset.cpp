#include <stoker/dataset/combinators.h>
#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/dataset/internal/inner_read.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>

namespace stoker {
namespace {

/// Another dataset under a new schema, with its samples renumbered if there is a `map`.
class Relabelled final : public Source {
 public:
  Relabelled(Schema schema, Dataset base, bool is_steady)
      : Source(std::move(schema)), base_(std::move(base)), is_steady_(is_steady) {}
  Relabelled(Schema schema, Dataset base, detail::IndexMap map)
      : Source(std::move(schema)), base_(std::move(base)), map_(std::move(map)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    if (!map_) return base_.source().read(indices, sink, stop);
    std::vector<std::int64_t> mapped(indices.size());
    std::ranges::transform(indices, mapped.begin(), std::cref(map_->old_index));
    read_renumbered(base_.source(), mapped, indices, sink, stop);
  }

  std::string name(std::int64_t index) const override { return base_.name(old_index(index)); }
  std::optional<std::int64_t> length(std::int64_t index) const override {
    return base_.length(old_index(index));
  }
  std::string fingerprint() const override {
    return map_ ? map_->fingerprint(base_.fingerprint()) : base_.fingerprint();
  }
  bool is_steady() const override { return is_steady_ || base_.source().is_steady(); }
  void for_each_file(const FileVisitor& visit) const override {
    base_.source().for_each_file(visit);
  }

 private:
  std::int64_t old_index(std::int64_t index) const { return map_ ? map_->old_index(index) : index; }

  Dataset base_;
  std::optional<detail::IndexMap> map_;
  bool is_steady_ = false;
};

}  // namespace

bool Dataset::has_field(std::string_view name) const {
  return std::ranges::find(fields(), name, &Field::name) != fields().end();
}

const Field& Dataset::field(std::string_view name) const {
  if (!has_field(name)) {
    fail("the data has no field '{}'; its fields are: {}", name,
         listed(fields(), [](const Field& field) { return field.name; }));
  }
  return *std::ranges::find(fields(), name, &Field::name);
}

void Dataset::check_indices(std::span<const std::int64_t> indices) const {
  for (const auto index : indices) check_index(index, size());
}

std::string Dataset::name(std::int64_t index) const {
  check_index(index, size());
  return source_->name(index);
}

std::optional<std::int64_t> Dataset::length(std::int64_t index) const {
  check_index(index, size());
  return source_->length(index);
}

Record Dataset::get(std::int64_t index) const { return get_transformed(*this, index, {}); }

RecordBatch Dataset::get_batch(std::span<const std::int64_t> indices) const {
  check_indices(indices);
  if (indices.empty()) fail("a batch needs at least one sample");
  const BatchRecipe recipe(*this, {.batch_size = std::ssize(indices), .first_index = indices[0]});
  const detail::BatchPlan plan{.indices = {indices.begin(), indices.end()}};
  BatchDraft draft(recipe, plan, *source_);
  draft.fill(0, std::ssize(indices), {});
  return draft.finish().batch;
}

Dataset detail::reindex(const Dataset& dataset, IndexMap map) {
  Schema schema = dataset.source().schema();
  schema.size = map.size;
  schema.blocks = renumbered(schema.blocks, map);
  return Dataset(std::make_shared<Relabelled>(std::move(schema), dataset, std::move(map)));
}

Dataset Dataset::with_schema(Schema schema, bool is_steady) const {
  return Dataset(std::make_shared<Relabelled>(std::move(schema), *this, is_steady));
}

Dataset Dataset::with_classes(std::vector<std::string> classes) const {
  Schema schema = source_->schema();
  schema.classes = std::move(classes);
  return with_schema(std::move(schema));
}

Dataset Dataset::with_images(const ImageOptions& options) const {
  Schema schema = source_->schema();
  schema.planes = options.planes;
  schema.use_exif = options.use_exif;
  schema.clip_grey = options.clip_grey;
  std::ranges::replace_if(
      schema.fields, [](const Field& f) { return f.name == "image" && f.varies(); },
      options.field());
  return with_schema(std::move(schema));
}

}  // namespace stoker
