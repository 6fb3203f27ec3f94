#include <stoker/dataset/internal/batch_layout.h>

#include <cstring>

namespace stoker {
namespace {

struct Rows final : RowSink {
  struct Column {
    std::byte* data;
    std::size_t row_bytes;
    const Normalizer* normalizer;
  };

  void put(std::size_t field, std::size_t row, const std::byte* value) override {
    const auto& [data, bytes, normalizer] = columns[field];
    if (normalizer != nullptr) {
      normalizer->apply(value, reinterpret_cast<float*>(data + row * bytes));
    } else {
      std::memcpy(data + row * bytes, value, bytes);
    }
  }

  std::vector<Column> columns;
};

}  // namespace

BatchLayout::BatchLayout(std::vector<Field> fields, std::optional<Normalizer> normalizer)
    : fields_(std::move(fields)), normalizer_(std::move(normalizer)) {
  for (auto& field : fields_) {
    if (normalizer_ && field.name == normalizer_->field().name) field.dtype = DType::Float32;
  }
}

std::int64_t BatchLayout::offset_of(std::size_t field, std::int64_t rows) const {
  constexpr std::int64_t alignment = 256;  // The most that any device's libraries ask for.
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < field; ++i) {
    offset += round_up(Shape{rows, fields_[i].bytes()}.count(), alignment);
  }
  return offset;
}

void BatchLayout::fill(Buffer& buffer, const Source& source, std::span<const std::int64_t> indices,
                       const std::stop_token& stop) const {
  Rows rows;
  rows.columns.reserve(fields_.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const bool normalised = normalizer_ && fields_[i].name == normalizer_->field().name;
    rows.columns.push_back({buffer.address + offset_of(i, std::ssize(indices)),
                            static_cast<std::size_t>(fields_[i].bytes()),
                            normalised ? &*normalizer_ : nullptr});
  }
  source.read(indices, rows, stop);
}

RecordBatch BatchLayout::view(const std::shared_ptr<Buffer>& buffer, Device device,
                              std::span<const std::int64_t> indices) const {
  RecordBatch batch;
  batch.indices.assign(indices.begin(), indices.end());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto& [name, dtype, shape] = fields_[i];
    Layout layout = Layout::contiguous(dtype, shape.batched(batch.size()));
    layout.offset = offset_of(i, batch.size()) / size_of(dtype);
    batch.add(name, Tensor::wrap(buffer, layout, device));
  }
  return batch;
}

}  // namespace stoker
