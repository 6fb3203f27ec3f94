#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/gather.h>
#include <stoker/device/cpu/kernels.h>
#include <stoker/device/cpu/runs.h>
#include <stoker/tensor/internal/state.h>

#include <algorithm>

namespace stoker {
namespace {

class TensorSource final : public Source {
 public:
  TensorSource(Schema schema, std::vector<Tensor> columns)
      : Source(std::move(schema)), columns_(std::move(columns)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& /*stop*/) const override {
    for (std::size_t field = 0; field < columns_.size(); ++field) {
      if (!sink.wants(field)) continue;
      if (!columns_[field].is_contiguous()) {
        read_strided(field, indices, sink);
        continue;
      }
      put_rows(sink, field, columns_[field].bytes().data(), schema().fields[field].bytes(),
               indices);
    }
  }

  std::string fingerprint() const override {
    constexpr std::int64_t most_bytes = 64 << 20;
    constexpr std::int64_t piece = 4096;
    Digest digest;
    for (const Tensor& column : columns_) {
      digest.add(to_string(column.shape()));
      const auto rows = ceil_div(column.count() * size_of(column.dtype()), most_bytes);
      const Tensor dense = column.is_contiguous()
                               ? column
                               : column.slice(0, 0, INT64_MAX, std::max(rows, 1L)).contiguous();
      const auto bytes = dense.bytes();
      const auto size = std::ssize(bytes);
      for (std::int64_t at = 0; at < size; at += piece * ceil_div(size, most_bytes)) {
        digest.add_bytes(bytes.subspan(at, std::min(piece, size - at)));
      }
    }
    return digest.text();
  }

 private:
  void read_strided(std::size_t field, std::span<const std::int64_t> indices, RowSink& sink) const {
    const Layout& layout = columns_[field].layout();
    const Layout sample = layout.part(1, layout.shape.rank());
    const kernels::Strided strided(sample);
    const cpu::Scratch<std::byte> room(sample.count() * size_of(layout.dtype));
    visit_dtype(layout.dtype, [&]<class T>(T) {
      const auto* first =
          reinterpret_cast<const T*>(columns_[field].state()->storage->buffer->address) +
          layout.offset;
      T* values = reinterpret_cast<T*>(room.data());
      for (std::size_t row = 0; row < indices.size(); ++row) {
        cpu::load_runs(first + indices[row] * layout.strides[0], strided, 0, sample.count(),
                       values);
        sink.put(field, row, room.data());
      }
    });
  }

  std::vector<Tensor> columns_;
};

}  // namespace

Dataset from_tensors(const Record& columns, std::vector<std::string> classes) {
  Schema schema{.classes = std::move(classes)};
  std::vector<Tensor> tensors;
  for (const auto& [name, column] : columns) {
    if (column.rank() == 0) fail("from_tensors: '{}' has no axis of samples", name);
    if (!tensors.empty() && column.size(0) != schema.size) {
      fail("from_tensors: '{}' has {} rows, and '{}' has {}", name, column.size(0),
           schema.fields[0].name, schema.size);
    }
    schema.size = column.size(0);
    schema.fields.push_back({name, column.dtype(), column.shape().part(1, column.rank())});
    tensors.push_back(column.detach().to(Device()));
  }
  return Dataset(std::make_shared<TensorSource>(std::move(schema), std::move(tensors)));
}

}  // namespace stoker
