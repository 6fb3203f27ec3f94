#include <stoker/dataset/codecs/image_file.h>
#include <stoker/dataset/internal/record_source.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/device/internal/fail.h>

namespace stoker {
namespace {

Tensor on_host(const Tensor& value) {
  return (value.requires_grad() ? value.detach() : value).to(Device()).contiguous();
}

Field field_of(const std::string& name, const Tensor& value, Content content) {
  if (value.dtype() == DType::UInt8 && value.rank() == 1 &&
      image::looks_like_image(value.bytes())) {
    if (name == "image") return ImageOptions().field();
    if (name == "mask") return image::mask_field(value.bytes());
  }
  return is_string(content) ? Field::string(name, content)
                            : Field{name, value.dtype(), value.shape()};
}

/// A user's dataset of records.
class RecordSource final : public Source {
 public:
  RecordSource(Schema schema, Items<Record> records)
      : Source(std::move(schema)), records_(std::move(records)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    const auto held = records_.hold();
    for (std::size_t row = 0; row < indices.size() && !stop.stop_requested(); ++row) {
      try {
        put(records_.get(indices[row], stop), row, sink);
      } catch (...) {
        rethrow_for_sample(indices[row], name(indices[row]));
      }
    }
  }

  std::optional<std::int64_t> length(std::int64_t index) const override {
    return records_.length(index);
  }
  std::string name(std::int64_t index) const override { return records_.name(index); }
  std::string fingerprint() const override { return records_.fingerprint(); }

 private:
  void put(const Record& record, std::size_t row, RowSink& sink) const {
    const auto& fields = schema().fields;
    if (record.field_count() != std::ssize(fields)) {
      fail("it has {} fields, and the first sample has {}", record.field_count(), fields.size());
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string& name = fields[i].name;
      is_string(fields[i].content) ? sink.put_string(i, row, fields[i], record.text(name))
                                   : sink.put_tensor(i, row, fields[i], on_host(record[name]));
    }
  }

  Items<Record> records_;
};

/// The schema of records that are all like this one.
Schema schema_like(const Items<Record>& records, std::int64_t index) {
  Schema schema{.size = records.size()};
  try {
    const Record record = records.get(index);
    for (const auto& [name, value] : record) {
      schema.fields.push_back(field_of(name, on_host(value), record.content(name)));
    }
  } catch (...) {
    rethrow_for_sample(index);
  }
  return schema;
}

}  // namespace

Dataset dataset_at(std::int64_t index, const Record& record) {
  const Items<Record> same(Items<Record>::Parts{index + 1, [record](auto&&...) { return record; }});
  return dataset_of(schema_like(same, index), same);
}

Dataset dataset_of(Schema schema, const Items<Record>& records) {
  return Dataset(std::make_shared<RecordSource>(std::move(schema), records));
}

std::shared_ptr<const Source> Dataset::adapt(const Items<Record>& records,
                                             std::vector<std::string> classes) {
  Schema schema;
  if (records.size() > 0) {
    schema = from_first_good_sample(0, records.size(),
                                    [&](std::int64_t i) { return schema_like(records, i); });
  }
  schema.classes = std::move(classes);
  schema.blocks = records.blocks();
  return dataset_of(std::move(schema), records).source_;
}

}  // namespace stoker
