#include <stoker/dataset/dataset.h>
#include <stoker/dataset/internal/batch_draft.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>

namespace stoker {
namespace {

/// Another source under a new schema, with its samples renumbered if there is a `mapping`.
class Relabelled final : public Source {
 public:
  Relabelled(Schema schema, std::shared_ptr<const Source> base, std::vector<std::int64_t> mapping)
      : Source(std::move(schema)), base_(std::move(base)), mapping_(std::move(mapping)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    std::vector<std::int64_t> mapped;
    if (!mapping_.empty()) {
      mapped.reserve(indices.size());
      for (const auto index : indices) mapped.push_back(mapping_[index]);
      indices = mapped;
    }
    base_->read(indices, sink, stop);
  }

  std::string name(std::int64_t index) const override {
    return base_->name(mapping_.empty() ? index : mapping_[index]);
  }
  void for_each_file(
      const std::function<void(const std::filesystem::path&)>& visit) const override {
    base_->for_each_file(visit);
  }

 private:
  std::shared_ptr<const Source> base_;
  std::vector<std::int64_t> mapping_;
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
  for (const auto index : indices) {
    if (index < 0 || index >= size()) fail("there is no sample {} among {}", index, size());
  }
}

std::string Dataset::name(std::int64_t index) const {
  check_indices({&index, 1});
  return source_->name(index);
}

Record Dataset::get(std::int64_t index) const { return get_transformed(*this, index, {}); }

RecordBatch Dataset::get_batch(std::span<const std::int64_t> indices) const {
  check_indices(indices);
  if (indices.empty()) fail("a batch needs at least one sample");
  const BatchRecipe recipe(*this, {.batch_size = std::ssize(indices), .first_index = indices[0]});
  BatchDraft draft(recipe, indices, Random(), 0);
  draft.fill(0, std::ssize(indices), {});
  return draft.finish().batch;
}

Dataset Dataset::select(std::vector<std::int64_t> indices) const {
  check_indices(indices);
  Schema schema = source_->schema();
  schema.size = std::ssize(indices);
  return Dataset(std::make_shared<Relabelled>(std::move(schema), source_, std::move(indices)));
}

Dataset Dataset::with_schema(Schema schema) const {
  return Dataset(
      std::make_shared<Relabelled>(std::move(schema), source_, std::vector<std::int64_t>{}));
}

Dataset Dataset::with_classes(std::vector<std::string> classes) const {
  Schema schema = source_->schema();
  schema.classes = std::move(classes);
  return with_schema(std::move(schema));
}

Dataset Dataset::with_images(const ImageOptions& options) const {
  Schema schema = source_->schema();
  schema.planes = options.planes;
  std::ranges::replace_if(
      schema.fields, [](const Field& f) { return f.name == "image" && f.varies(); },
      options.field());
  return with_schema(std::move(schema));
}

}  // namespace stoker
