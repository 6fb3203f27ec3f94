#include <stoker/dataset/combinators.h>
#include <stoker/dataset/internal/inner_read.h>
#include <stoker/device/internal/fail.h>

#include <unordered_set>

namespace stoker::detail {
namespace {

/// Sizes may differ, as those of sequences do. Whoever stacks the samples judges them.
bool can_share_a_field(const Field& first, const Field& other) {
  return first.varies() || other.varies()
             ? first == other
             : first.name == other.name && first.dtype == other.dtype &&
                   first.shape.rank() == other.shape.rank() &&
                   (first.content == other.content ||
                    std::max(first.content, other.content) == Content::List);
}

Schema joint_schema(const std::vector<Dataset>& parts, std::int64_t size) {
  // An empty dataset of the user's has no fields to go by.
  const auto model = std::ranges::find_if(parts, [](const Dataset& d) { return d.size() > 0; });
  Schema joint = (model != parts.end() ? *model : parts[0]).source().schema();
  joint.size = size;
  joint.blocks = blocks_of_all(parts);
  std::unordered_set<std::string> classes(joint.classes.begin(), joint.classes.end());
  for (const Dataset& part : parts) {
    const Schema& schema = part.source().schema();
    const auto is_matched = [&](const Field& field) {
      return part.has_field(field.name) && can_share_a_field(field, part.field(field.name));
    };
    if (schema.size > 0 &&
        (schema.fields.size() != joint.fields.size() || schema.planes != joint.planes ||
         schema.use_exif != joint.use_exif || schema.clip_grey != joint.clip_grey ||
         !std::ranges::all_of(joint.fields, is_matched))) {
      const auto text = [](const Field& field) { return to_string(field); };
      fail("cannot join datasets whose fields or image options differ: one has {}; another has {}",
           listed(joint.fields, text), listed(schema.fields, text));
    }
    if (schema.format != joint.format) joint.format.clear();
    if (schema.value_names != joint.value_names) joint.value_names.clear();
    for (Field& field : joint.fields) {
      if (schema.size > 0 && part.field(field.name).content == Content::List)
        field.content = Content::List;
    }

    for (const auto& name : schema.classes) {
      if (classes.insert(name).second) joint.classes.push_back(name);
    }
  }
  return joint;
}

class Concatenated final : public Source {
 public:
  Concatenated(const std::vector<Dataset>& parts, const Chain& places)
      : Source(joint_schema(parts, places.size())), parts_(parts), places_(places) {
    for (const Dataset& part : parts) matches_.emplace_back(part.source().schema(), schema());
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    std::vector<std::int64_t> run;  // Neighbouring rows that are in one part.
    for (std::size_t first = 0; first < indices.size(); first += run.size()) {
      const auto part = places_.find(indices[first]).part;
      run.clear();
      for (const auto index : indices.subspan(first)) {
        const auto inner = index - places_.start(part);
        if (inner < 0 || inner >= places_.size(part)) break;
        run.push_back(inner);
      }
      FieldMatch::Sink matched(matches_[part], run, sink, first);
      read_renumbered(parts_[part].source(), run, indices.subspan(first), matched, stop);
    }
  }

  std::string name(std::int64_t index) const override {
    const auto place = places_.find(index);
    return parts_[place.part].name(place.index);
  }
  std::optional<std::int64_t> length(std::int64_t index) const override {
    const auto place = places_.find(index);
    return parts_[place.part].length(place.index);
  }
  std::string fingerprint() const override { return fingerprint_of_all(parts_); }
  bool is_steady() const override {
    return std::ranges::all_of(parts_, [&](const Dataset& part) {
      return part.source().is_steady() && part.fields() == schema().fields;
    });
  }
  void for_each_file(const FileVisitor& visit) const override {
    for (const Dataset& part : parts_) part.source().for_each_file(visit);
  }

 private:
  std::vector<Dataset> parts_;
  Chain places_;
  std::vector<FieldMatch> matches_;
};

}  // namespace

Dataset chain(const std::vector<Dataset>& parts) {
  if (parts.size() == 1) return parts[0];
  // Image files can join pixels only as pixels.
  const auto has_files = [](const Dataset& part) {
    return std::ranges::any_of(part.fields(), &Field::varies);
  };
  const bool decodes = std::ranges::any_of(
      parts, [&](const Dataset& part) { return part.size() > 0 && !has_files(part); });
  std::vector<Dataset> alike = parts;
  for (Dataset& part : alike) {
    if (decodes && has_files(part)) part = map(part, std::identity());
  }
  return Dataset(std::make_shared<Concatenated>(alike, Chain::of(parts)));
}

}  // namespace stoker::detail
