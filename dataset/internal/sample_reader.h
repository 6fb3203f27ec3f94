#pragma once

#include <stoker/dataset/internal/image_cache.h>
#include <stoker/dataset/internal/stored_sample.h>
#include <stoker/dataset/transforms/sample.h>

namespace stoker {

/// What is done to each sample between its source and its row. It must outlive its readers.
struct SamplePlan {
  const Source& source;
  const Transforms& transforms;
  int views = 1;
  ImageCache* cache = nullptr;  // With `cache_slots` slots.

  /// One for each field of each sample that is an image file.
  static std::int64_t cache_slots(const Schema& schema);
};

/// Says where the fields of a finished sample go.
class SampleTarget {
 public:
  virtual ~SampleTarget() = default;
  /// Memory for field number `field`. With several views it is asked again for each, and `shape`
  /// has their axis. Throws if the field is not as expected.
  virtual std::byte* place(std::size_t field, std::string_view name, DType dtype,
                           const Shape& shape, Content content) = 0;
  virtual void expect_fields(std::size_t /*count*/) {}
  /// Whether what is written will have left the processor's cache before it is read.
  virtual bool is_large() const { return false; }

 protected:
  /// The memory of a tensor for this field alone, which is made for the first view.
  static std::byte* place_in(Tensor& value, const Field& field, bool channels_last);
};

/// Reads, decodes and transforms samples, on one thread.
class SampleReader {
 public:
  explicit SampleReader(const SamplePlan& plan);

  /// Errors are `SampleError`s. It may write nothing once `stop` is requested.
  void read(std::int64_t index, Random random, SampleTarget& target,
            const std::stop_token& stop = {});
  Record get(std::int64_t index, Random random = Random());

 private:
  bool load(std::int64_t index, const std::stop_token& stop);
  void open_file(std::size_t field, std::int64_t slot, const ImageCache::Entry* cached);
  void make_view(int view, Random random, SampleTarget& target);

  SamplePlan plan_;
  bool channels_last_;
  StoredSample stored_;
  std::vector<const ImageCache::Entry*> cached_;
  std::vector<std::optional<image::ImageFile>> files_;
  Sample sample_;
};

}  // namespace stoker
