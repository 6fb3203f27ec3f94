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

std::int64_t BatchLayout::offset_of(std::size_t field, std::int64_t rows) const {
  constexpr std::int64_t alignment = 256;  // The most that any device's libraries ask for.
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < field; ++i) {
    offset += round_up(Shape{rows, fields_[i].bytes()}.count(), alignment);
  }
  return offset;
}

void BatchLayout::copy_rows(std::byte* memory, const Source& source,
                            std::span<const std::int64_t> indices, std::int64_t first,
                            std::int64_t last, const Normalizer* normalizer,
                            const std::stop_token& stop) const {
  Rows rows;
  rows.columns.reserve(fields_.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto bytes = fields_[i].bytes();
    rows.columns.push_back({memory + offset_of(i, std::ssize(indices)) + first * bytes,
                            static_cast<std::size_t>(bytes),
                            fields_[i].name == "image" ? normalizer : nullptr});
  }
  source.read(indices.subspan(first, last - first), rows, stop);
}

Tensor BatchLayout::view(std::size_t field, std::int64_t rows,
                         const std::shared_ptr<Buffer>& buffer, Device device) const {
  const auto& [name, dtype, shape] = fields_[field];
  Layout layout = Layout::contiguous(dtype, shape.batched(rows));
  layout.offset = offset_of(field, rows) / size_of(dtype);
  return Tensor::wrap(
      buffer, channels_last_ && name == "image" ? with_channels_last(layout) : layout, device);
}

Layout with_channels_last(Layout layout) {
  const int c = layout.shape.rank() - 3;
  layout.strides[c] = 1;
  layout.strides[c + 2] = layout.shape[c];
  layout.strides[c + 1] = layout.shape[c] * layout.shape[c + 2];
  return layout;
}

}  // namespace stoker
