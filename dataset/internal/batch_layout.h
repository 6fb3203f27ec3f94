#pragma once

#include <stoker/dataset/source.h>
#include <stoker/dataset/transforms/normalizer.h>

namespace stoker {

/// Lays all fields of a batch in one buffer, so that it takes one allocation and one upload.
class BatchLayout {
 public:
  explicit BatchLayout(std::vector<Field> fields = {}, bool channels_last = false)
      : fields_(std::move(fields)), channels_last_(channels_last) {}

  const std::vector<Field>& fields() const { return fields_; }
  std::int64_t offset_of(std::size_t field, std::int64_t rows) const;
  std::int64_t bytes(std::int64_t rows) const { return offset_of(fields_.size(), rows); }

  /// Copies rows `first` up to `last` of a batch from a source that has these very fields, but that
  /// `image` goes through the `normalizer` if there is one. `memory` is the host's. Its fields of
  /// text or bytes are beside these, and go to `strings`, one after the other.
  void copy_rows(std::byte* memory, const Source& source, std::span<const std::int64_t> indices,
                 std::int64_t first, std::int64_t last, const Normalizer* normalizer,
                 const std::stop_token& stop, std::span<std::string> strings = {}) const;

  Tensor view(std::size_t field, std::int64_t rows, const std::shared_ptr<Buffer>& buffer,
              Device device) const;

 private:
  std::vector<Field> fields_;
  bool channels_last_;  // For `image`.
};

/// A view of dense memory whose shape ends in C x H x W, but which holds H x W x C.
Layout with_channels_last(Layout layout);

/// The memory of a dense CPU tensor, whatever the order of its axes.
inline std::span<std::byte> memory_of(const Tensor& tensor) {
  return tensor.permute(tensor.layout().memory_order()).bytes();
}

}  // namespace stoker
