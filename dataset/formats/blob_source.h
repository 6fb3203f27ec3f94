#pragma once

#include <stoker/dataset/dataset.h>
#include <stoker/dataset/storage/mapping.h>
#include <stoker/dataset/storage/patience.h>

namespace stoker {

/// Samples that are stored together: a file, or a row group.
struct StoredRun {
  std::int64_t samples;
  std::int64_t bytes;
  bool is_indivisible = false;  // To read one sample is to unpack them all.

  static StoredRun of(const Blob& blob, std::int64_t samples) {
    return {samples, blob.size(), blob.identity().is_unpacked};
  }
};

/// How data that is stored in these runs is shuffled. A window has at least `least` blocks.
FindBlocks plan_blocks(const std::vector<StoredRun>& runs, std::int64_t least = 4);

/// A source that reads from files as it goes.
class BlobSource : public Source {
 public:
  /// Of the files' sizes, and of a few stretches of a few of them.
  std::string fingerprint() const override;
  void for_each_file(const FileVisitor& visit) const override;

 protected:
  BlobSource(Schema schema, std::vector<BlobPtr> blobs)
      : Source(std::move(schema)), blobs_(std::move(blobs)) {}

  /// `read(row, peek)` for each row, with errors as those of its sample.
  template <class Read>
  void read_rows(std::span<const std::int64_t> indices, const std::stop_token& stop,
                 const Read& read) const {
    const Patience patience(stop);
    Peek peek;
    std::size_t row = 0;
    std::exception_ptr error;
    try {
      for (; row < indices.size() && !stop.stop_requested(); ++row) read(row, peek);
    } catch (...) {
      error = std::current_exception();
    }
    bool is_confirmed = false;
    try {
      peek.confirm();
      is_confirmed = true;
      if (error) std::rethrow_exception(error);
    } catch (...) {
      const auto index = indices[is_confirmed ? row : 0];
      rethrow_for_sample(index, name(index));
    }
  }

  std::vector<BlobPtr> blobs_;
};

}  // namespace stoker
