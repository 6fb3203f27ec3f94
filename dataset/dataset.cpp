#include <stoker/dataset/dataset.h>
#include <stoker/dataset/internal/batch_layout.h>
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

Record Dataset::get(std::int64_t index) const {
  Record sample;
  for (const auto& [name, rows] : get_batch({&index, 1})) sample.add(name, rows[0]);
  return sample;
}

RecordBatch Dataset::get_batch(std::span<const std::int64_t> indices) const {
  check_indices(indices);
  const BatchLayout layout(fields());
  const auto buffer = Device().backend().allocate(layout.bytes(std::ssize(indices)));
  layout.fill(*buffer, *source_, indices, {});
  return layout.view(buffer, Device(), indices);
}

Dataset Dataset::select(std::vector<std::int64_t> indices) const {
  check_indices(indices);
  Schema schema{std::ssize(indices), fields(), classes()};
  return Dataset(std::make_shared<Relabelled>(std::move(schema), source_, std::move(indices)));
}

Dataset Dataset::with_classes(std::vector<std::string> classes) const {
  return Dataset(std::make_shared<Relabelled>(Schema{size(), fields(), std::move(classes)}, source_,
                                              std::vector<std::int64_t>{}));
}

}  // namespace stoker
