#include <stoker/dataset/combinators.h>
#include <stoker/dataset/internal/batch_layout.h>
#include <stoker/device/internal/fail.h>

#include <numeric>

namespace stoker::detail {
namespace {

/// A window is a batch of the samples in it.
class SlidingWindows final : public Source {
 public:
  SlidingWindows(Schema schema, const Dataset& base, IndexMap starts, std::int64_t length)
      : Source(std::move(schema)),
        base_(base),
        layout_(base.fields()),
        starts_(std::move(starts)),
        length_(length) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    std::vector<std::int64_t> window(length_);
    // Not scratch: a sink may take some that must outlive this call.
    const auto memory = Device().backend().allocate(layout_.bytes(length_));
    for (std::size_t row = 0; row < indices.size() && !stop.stop_requested(); ++row) {
      std::iota(window.begin(), window.end(), starts_.old_index(indices[row]));
      try {
        layout_.copy_rows(memory->address, base_.source(), window, 0, length_, nullptr, stop);
      } catch (...) {
        rethrow_for_sample(indices[row]);
      }
      for (std::size_t field = 0; field < schema().fields.size(); ++field) {
        sink.put(field, row, memory->address + layout_.offset_of(field, length_));
      }
    }
  }

  std::string fingerprint() const override {
    return starts_.fingerprint(base_.fingerprint() + ' ' + std::to_string(length_));
  }
  void for_each_file(const FileVisitor& visit) const override {
    base_.source().for_each_file(visit);
  }

 private:
  Dataset base_;
  BatchLayout layout_;
  IndexMap starts_;
  std::int64_t length_;
};

}  // namespace

Dataset stack_windows(const Dataset& dataset, std::int64_t length, std::int64_t step) {
  IndexMap starts = IndexMap::sliding(dataset.size(), length, step);
  Schema schema{starts.size, dataset.fields(), dataset.classes()};
  for (Field& field : schema.fields) {
    if (field.varies()) {
      fail("sliding_windows: '{}' is an image file; decode it first, with map", field.name);
    }
    if (is_ragged(field.content))
      fail("sliding_windows: the data has {}, whose length varies; leave it out with keep_fields",
           field);
    field.shape = field.shape.batched(length);
    field.content = Content::Numbers;
  }
  schema.blocks = renumbered(dataset.blocks(), starts);
  return Dataset(
      std::make_shared<SlidingWindows>(std::move(schema), dataset, std::move(starts), length));
}

}  // namespace stoker::detail
