#include <stoker/dataset/internal/batch_layout.h>

#include <cstring>

namespace stoker {
namespace {

constexpr std::int64_t field_alignment = 256;  // The most that any device's libraries ask for.

struct Rows final : RowSink {
  struct Column {
    std::byte* data;
    std::size_t row_bytes;
    const Normalizer* normalizer;
    std::string* strings = nullptr;
  };

  void put(std::size_t field, std::size_t row, const std::byte* value) override {
    const auto& [data, bytes, normalizer, strings] = columns[field];
    if (normalizer != nullptr) {
      normalizer->apply(value, reinterpret_cast<float*>(data + row * bytes));
    } else {
      std::memcpy(data + row * bytes, value, bytes);
    }
  }

  void put_all(std::size_t field, std::span<const std::byte* const> values) override {
    const Column& column = columns[field];
    const std::size_t bytes = column.row_bytes / (column.normalizer != nullptr ? sizeof(float) : 1);
    if (column.normalizer == nullptr && bytes == 8) return copy_each<8>(values, column.data);
    if (column.normalizer == nullptr && bytes == 4) return copy_each<4>(values, column.data);
    // Shuffled rows each miss the cache. Past their first kilobyte, the hardware has seen the
    // pattern.
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t rows_ahead = 10;
    const auto reach = std::min<std::size_t>(bytes + cache_line - 1, 1024);
    for (std::size_t ahead = 0; ahead < values.size() + rows_ahead; ++ahead) {
      for (std::size_t at = 0; ahead < values.size() && bytes > 0 && at < reach; at += cache_line) {
        __builtin_prefetch(values[ahead] + std::min(at, bytes - 1));
      }
      if (ahead >= rows_ahead) put(field, ahead - rows_ahead, values[ahead - rows_ahead]);
    }
  }

  template <std::size_t Bytes>
  static void copy_each(std::span<const std::byte* const> values, std::byte* to) {
    for (std::size_t row = 0; row < values.size(); ++row)
      std::memcpy(to + row * Bytes, values[row], Bytes);
  }

  void put_string(std::size_t field, std::size_t row, const Field& /*expected*/,
                  std::string_view value) override {
    columns[field].strings[row] = value;
  }

  std::vector<Column> columns;
};

}  // namespace

std::int64_t BatchLayout::offset_of(std::size_t field, std::int64_t rows) const {
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < field; ++i) {
    offset += round_up(Shape{rows, fields_[i].bytes()}.count(), field_alignment);
  }
  return offset;
}

void BatchLayout::copy_rows(std::byte* memory, const Source& source,
                            std::span<const std::int64_t> indices, std::int64_t first,
                            std::int64_t last, const Normalizer* normalizer,
                            const std::stop_token& stop, std::span<std::string> strings) const {
  Rows rows;
  std::size_t place = 0;
  rows.columns.reserve(source.schema().fields.size());
  for (const Field& field : source.schema().fields) {
    if (is_string(field.content)) {
      rows.columns.push_back({.strings = &strings[first]});
      strings = strings.subspan(indices.size());
      continue;
    }
    const auto bytes = fields_[place++].bytes();
    rows.columns.push_back({memory + first * bytes, static_cast<std::size_t>(bytes),
                            field.name == "image" ? normalizer : nullptr});
    memory += round_up(std::ssize(indices) * bytes, field_alignment);
  }
  source.read(indices.subspan(first, last - first), rows, stop);
}

Tensor BatchLayout::view(std::size_t field, std::int64_t rows,
                         const std::shared_ptr<Buffer>& buffer, Device device) const {
  const auto& [name, dtype, shape, content] = fields_[field];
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
