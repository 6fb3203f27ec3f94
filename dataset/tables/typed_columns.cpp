#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/gather.h>
#include <stoker/dataset/tables/typed_columns.h>

namespace stoker {
namespace {

class TypedTable final : public Source {
 public:
  TypedTable(Schema schema, std::vector<TypedColumn> columns)
      : Source(std::move(schema)), columns_(std::move(columns)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& /*stop*/) const override {
    for (std::size_t field = 0; field < columns_.size(); ++field) {
      if (!sink.wants(field)) continue;
      const auto& [kind, values, strings] = columns_[field];
      if (!values.empty()) {
        put_rows(sink, field, values.data(), sizeof(std::int64_t), indices);
        continue;
      }
      // In steps, so that the misses of the cache overlap.
      std::vector<std::string_view> texts(indices.size());
      for (std::size_t row = 0; row < indices.size(); ++row)
        __builtin_prefetch((texts[row] = strings[indices[row]]).data());
      for (std::size_t row = 0; row < indices.size(); ++row)
        sink.put_string(field, row, kind, texts[row]);
    }
  }

  std::string fingerprint() const override {
    Digest digest;
    for (const auto& column : columns_)
      digest.add_bytes(std::as_bytes(std::span(column.values))).add(column.strings.characters());
    return digest.text();
  }

 private:
  std::vector<TypedColumn> columns_;
};

}  // namespace

Dataset from_typed_columns(Schema schema, std::vector<TypedColumn> columns) {
  return Dataset(std::make_shared<TypedTable>(std::move(schema), std::move(columns)));
}

}  // namespace stoker
