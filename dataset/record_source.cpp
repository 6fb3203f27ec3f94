#include <stoker/dataset/codecs/image_file.h>
#include <stoker/dataset/dataset.h>
#include <stoker/device/internal/fail.h>

namespace stoker {
namespace {

using GetRecord = std::function<Record(std::int64_t, const std::stop_token&)>;

Field field_of(const std::string& name, const Tensor& value) {
  if (value.dtype() == DType::UInt8 && value.rank() == 1 &&
      image::looks_like_image(value.bytes())) {
    if (name == "image") return ImageOptions().field();
    if (name == "mask") return image::mask_field(value.bytes());
  }
  return {name, value.dtype(), value.shape()};
}

/// A user's dataset of records.
class RecordSource final : public Source {
 public:
  RecordSource(Schema schema, GetRecord get) : Source(std::move(schema)), get_(std::move(get)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    for (std::size_t row = 0; row < indices.size() && !stop.stop_requested(); ++row) {
      try {
        put(get_(indices[row], stop), row, sink);
      } catch (...) {
        rethrow_for_sample(indices[row]);
      }
    }
  }

 private:
  void put(const Record& record, std::size_t row, RowSink& sink) const {
    const auto& fields = schema().fields;
    if (record.field_count() != std::ssize(fields)) {
      fail("it has {} fields, and the first sample has {}", record.field_count(), fields.size());
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      sink.put_tensor(i, row, fields[i], record[fields[i].name].detach().to(Device()).contiguous());
    }
  }

  GetRecord get_;
};

}  // namespace

std::shared_ptr<const Source> Dataset::adapt(std::int64_t size, GetRecord get,
                                             std::vector<std::string> classes) {
  Schema schema{.size = size, .classes = std::move(classes)};
  try {
    for (const auto& [name, value] : size > 0 ? get(0, {}) : Record()) {
      schema.fields.push_back(field_of(name, value.detach().to(Device()).contiguous()));
    }
  } catch (...) {
    rethrow_for_sample(0);
  }
  return std::make_shared<RecordSource>(std::move(schema), std::move(get));
}

}  // namespace stoker
