#pragma once

#include <stoker/dataset/formats/blob_source.h>
#include <stoker/dataset/formats/opening.h>

/// For formats in which each record names its own values, and no schema is stored.
namespace stoker {

struct NamedValue {
  std::string_view name;
  std::string_view bytes;  // Its elements in row-major order, at any alignment.
  DType dtype = DType::UInt8;
  Shape shape = {};
  /// `Bytes` become text if all that were examined are UTF-8.
  Content content = Content::Numbers;
  std::string_view unheld = {};  // Its type, if no field can hold that.
  bool is_on_request = false;

  static NamedValue string(std::string_view name, std::string_view bytes, Content content) {
    return {.name = name, .bytes = bytes, .content = content};
  }
  template <class T>
  static NamedValue numbers(std::string_view name, std::span<const T> values, const Shape& shape) {
    return {name, text_of(std::as_bytes(values)), dtype_of<T>, shape};
  }
};

class RecordDecoder {
 public:
  /// Whether anything is wanted whose name starts so. The rest may be passed over.
  using Wanted = std::function<bool(std::string_view)>;
  using Take = std::function<void(const NamedValue&)>;

  virtual ~RecordDecoder() = default;
  /// Shows `take` the record's values. Several threads call this at once.
  virtual void decode(std::int64_t index, Peek& peek, const Wanted& wanted,
                      const Take& take) const = 0;
  virtual std::string name(std::int64_t /*index*/) const { return {}; }
};

/// Its fields are what the `examined` records have between them. A number that some lack is a
/// float, and an array whose length differs is a list. It examines 64 MB of values at most.
Dataset decoded_dataset(std::unique_ptr<const RecordDecoder> decoder,
                        const std::vector<StoredRun>& runs, std::vector<BlobPtr> blobs,
                        const std::vector<std::int64_t>& examined, const Opening& opening);

/// The indices of the first records, up to `most` of them.
std::vector<std::int64_t> first_samples(std::int64_t size, std::int64_t most = 100'000);

}  // namespace stoker
