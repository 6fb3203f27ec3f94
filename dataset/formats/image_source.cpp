#include <stoker/dataset/codecs/image_file.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/storage/patience.h>

namespace stoker {
namespace {

std::vector<Field> fields_of(bool has_labels, const std::optional<Field>& mask) {
  std::vector<Field> fields{ImageOptions().field()};
  if (mask) fields.push_back(*mask);
  if (has_labels) fields.push_back({"label", DType::Int64, {}});
  return fields;
}

}  // namespace

ImageSource::ImageSource(std::int64_t size, std::vector<std::int32_t> labels,
                         std::vector<std::string> classes, const std::optional<Field>& mask,
                         FindBlocks blocks)
    : Source({.size = size,
              .fields = fields_of(!labels.empty(), mask),
              .classes = std::move(classes),
              .blocks = std::move(blocks)}),
      labels_(std::move(labels)) {}

void ImageSource::read(std::span<const std::int64_t> indices, RowSink& sink,
                       const std::stop_token& stop) const {
  struct Place {
    RowSink& sink;
    std::size_t field = 0;
    std::size_t row = 0;
  };
  const Patience patience(stop);
  Place at{sink};
  const Room room = [&at](std::int64_t bytes) {
    return at.sink.room_for_file(at.field, at.row, bytes);
  };
  const auto& fields = schema().fields;
  for (; at.row < indices.size() && !stop.stop_requested(); ++at.row) {
    for (at.field = 0; at.field < fields.size(); ++at.field) {
      if (!sink.wants(at.field)) continue;
      if (fields[at.field].varies()) {
        read_file(indices[at.row], at.field > 0, room);
      } else {
        const std::int64_t label = labels_[indices[at.row]];
        sink.put(at.field, at.row, reinterpret_cast<const std::byte*>(&label));
      }
    }
  }
}

std::string ImageSource::fingerprint() const {
  Digest digest;
  add_names(digest);
  return digest.add_bytes(std::as_bytes(std::span(labels_))).text();
}

Field first_mask_field(std::int64_t count, const std::function<std::string(std::int64_t)>& read,
                       const std::function<std::string(std::int64_t)>& name) {
  return from_first_good_sample(0, count, [&](std::int64_t index) {
    try {
      const std::string file = read(index);
      return image::mask_field(std::as_bytes(std::span(file)));
    } catch (...) {
      rethrow_for_sample(index, name(index));
    }
  });
}

}  // namespace stoker
