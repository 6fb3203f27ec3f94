#include <stoker/dataset/combinators.h>
#include <stoker/dataset/internal/inner_read.h>
#include <stoker/device/internal/fail.h>

namespace stoker {
namespace {

/// Takes each field of its schema from the part that has it.
class Zipped final : public Source {
 public:
  Zipped(Schema joint, std::vector<Dataset> parts)
      : Source(std::move(joint)), parts_(std::move(parts)) {
    for (const Dataset& part : parts_) matches_.emplace_back(part.source().schema(), schema());
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    std::exception_ptr first_error;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      FieldMatch::Sink matched(matches_[part], indices, sink);
      try {
        parts_[part].source().read(indices, matched, stop);
      } catch (const SampleError& error) {
        // A later part may have an earlier bad row.
        first_error = std::current_exception();
        indices = {indices.begin(), std::ranges::find(indices, error.index())};
      }
    }
    if (first_error) std::rethrow_exception(first_error);
  }

  std::string name(std::int64_t index) const override {
    std::string found;
    for (const Dataset& part : parts_) {
      if (found.empty()) found = part.name(index);
    }
    return found;
  }
  std::string fingerprint() const override { return detail::fingerprint_of_all(parts_); }
  bool is_steady() const override {
    return std::ranges::all_of(parts_,
                               [](const Dataset& part) { return part.source().is_steady(); });
  }
  void for_each_file(const FileVisitor& visit) const override {
    for (const Dataset& part : parts_) part.source().for_each_file(visit);
  }

 private:
  std::vector<Dataset> parts_;
  std::vector<FieldMatch> matches_;
};

}  // namespace

Dataset detail::merge_fields(const std::vector<Dataset>& parts) {
  Schema joint;
  std::vector<std::int64_t> sizes;
  for (const Dataset& part : parts) {
    sizes.push_back(part.size());
    if (!joint.blocks) joint.blocks = part.blocks();

    for (const Field& field : part.fields()) {
      if (std::ranges::count(joint.fields, field.name, &Field::name) > 0) {
        fail(
            "zip: two of the datasets have the field '{}'; leave one out with keep_fields, or "
            "rename it with map",
            field.name);
      }
      joint.fields.push_back(field);
      if (field.name == "label") joint.classes = part.classes();
      if (field.name == "image") {
        joint.planes = part.source().schema().planes;
        joint.use_exif = part.source().schema().use_exif;
        joint.clip_grey = part.source().schema().clip_grey;
      }
    }
  }
  joint.size = zipped_size(sizes);
  return Dataset(std::make_shared<Zipped>(std::move(joint), parts));
}

Dataset keep_fields(const Dataset& dataset, const std::vector<std::string>& names) {
  for (const auto& name : names) dataset.field(name);
  Schema schema = dataset.source().schema();
  std::erase_if(schema.fields,
                [&](const Field& field) { return std::ranges::count(names, field.name) == 0; });
  return Dataset(std::make_shared<Zipped>(std::move(schema), std::vector{dataset}));
}

}  // namespace stoker
