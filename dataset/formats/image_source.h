#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/internal/digest.h>

#include <optional>

namespace stoker {

/// Samples that are an image file, perhaps with a mask file and a label.
class ImageSource : public Source {
 public:
  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const final;
  /// Of the names and labels, and not the pixels, so that a bad file can be mended.
  std::string fingerprint() const final;

 protected:
  /// `labels` has one for each sample, or none.
  ImageSource(std::int64_t size, std::vector<std::int32_t> labels, std::vector<std::string> classes,
              const std::optional<Field>& mask, FindBlocks blocks = {});

  using Room = std::function<std::byte*(std::int64_t bytes)>;
  /// Reads a sample's image or mask into the memory that `room` gives.
  virtual void read_file(std::int64_t index, bool mask, const Room& room) const = 0;
  /// Each sample's name within the data, wherever that lies.
  virtual void add_names(Digest& digest) const = 0;

 private:
  std::vector<std::int32_t> labels_;
};

/// The field `mask`, with the type that the depth of the first sound one asks for. `name` is for
/// errors.
Field first_mask_field(std::int64_t count, const std::function<std::string(std::int64_t)>& read,
                       const std::function<std::string(std::int64_t)>& name);

}  // namespace stoker
