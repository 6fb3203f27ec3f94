#pragma once

#include <stoker/dataset/concept.h>
#include <stoker/dataset/image.h>
#include <stoker/dataset/items.h>
#include <stoker/dataset/source.h>

#include <memory>

namespace stoker {

/// A dataset whose items are `Record`s.
template <class D>
concept RecordDataset = IndexedDataset<D> && std::same_as<ItemOf<const D>, Record>;

/// A cheap handle on samples with named fields. Built-in formats open as one, and these are the
/// datasets that transforms, devices and the `Learner` work with.
class Dataset {
 public:
  explicit Dataset(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  /// Your own dataset of records. Each must have the fields and types of the first. An `image`
  /// or `mask` may be the bytes of an image file, as uint8 along one axis.
  template <RecordDataset D>
    requires(!std::same_as<D, Dataset>)
  Dataset(D records, std::vector<std::string> classes = {})  // NOLINT(google-explicit-constructor)

      : source_(adapt(Items<Record>(std::move(records)), std::move(classes))) {}

  std::int64_t size() const { return source_->schema().size; }
  const std::vector<Field>& fields() const { return source_->schema().fields; }
  bool has_field(std::string_view name) const;
  /// Throws, listing the fields that there are, if this is not one.
  const Field& field(std::string_view name) const;
  std::size_t field_number(std::string_view name) const { return &field(name) - fields().data(); }
  const std::vector<std::string>& classes() const { return source_->schema().classes; }
  /// Where a sample comes from, such as its path; empty if there is only its index.
  std::string name(std::int64_t index) const;
  /// As `OpenOptions` names it; empty unless `open` made this.
  const std::string& format() const { return source_->schema().format; }
  const Source& source() const { return *source_; }
  /// As in `Source`.
  std::optional<std::int64_t> length(std::int64_t index) const;
  std::string fingerprint() const { return source_->fingerprint(); }
  const FindBlocks& blocks() const { return source_->schema().blocks; }

  /// Image files are decoded.
  Record get(std::int64_t index) const;
  /// These samples as one batch on the CPU.
  RecordBatch get_batch(std::span<const std::int64_t> indices) const;

  Dataset with_classes(std::vector<std::string> classes) const;
  /// With its image files decoded in another way. Data that has none stays as it is.
  Dataset with_images(const ImageOptions& options) const;

  /// For formats: the same samples, of which more is known.
  Dataset with_schema(Schema schema, bool is_steady = false) const;

  /// Throws if one is out of range.
  void check_indices(std::span<const std::int64_t> indices) const;

 private:
  static std::shared_ptr<const Source> adapt(const Items<Record>& records,
                                             std::vector<std::string> classes);

  std::shared_ptr<const Source> source_;
};

}  // namespace stoker
