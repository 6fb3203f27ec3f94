#pragma once

#include <stoker/dataset/record.h>
#include <stoker/dataset/storage/storage.h>

namespace stoker {

/// How one element is stored.
struct StoredType {
  /// What must be done to it, beyond any swap of its bytes.
  enum class Needs : std::uint8_t { Nothing, Truth, RangeCheck, Trimming, Recoding };

  DType dtype = DType::UInt8;
  std::int64_t bytes = 1;
  Content content = Content::Numbers;
  Needs needs = Needs::Nothing;
  bool is_swapped = false;
  std::string unheld = {};  // Its name, if no field can hold it.

  static StoredType of(DType dtype) {
    return {dtype, size_of(dtype), Content::Numbers,
            dtype == DType::Bool ? Needs::Truth : Needs::Nothing};
  }
  /// From NumPy's spelling, such as "<f4" or "|S8".
  static StoredType named(std::string_view descr);
};

/// An array that lies in a file. Whoever makes one checks that it does.
struct StoredArray {
  std::string name;
  BlobPtr blob;
  std::int64_t offset;
  StoredType type;
  Shape shape;
  Shape strides;  // In bytes.

  /// Laid out densely, with its last axis or else its first varying fastest.
  static StoredArray dense(std::string name, BlobPtr blob, std::int64_t offset, StoredType type,
                           const Shape& shape, bool is_fortran = false);

  /// From the start of what lies below the first `axes` axes to its end, in bytes.
  std::int64_t reach(int axes) const;
  /// Whether that is as a tensor would have it.
  bool is_plain(int axes) const;
  /// Makes it so, from the `reach(axes)` bytes at `start`. A string loses its padding and becomes
  /// UTF-8.
  void unpack(const char* start, int axes, std::string& values) const;
};

/// The array in an .npy file, or one for each field of a structured one, named after `name`.
std::vector<StoredArray> npy_arrays(const BlobPtr& blob, const std::string& name);
/// Those of each member whose name `wants` is true of. The others come as arrays with no blob.
std::vector<StoredArray> npz_arrays(const BlobPtr& blob, Storage& storage,
                                    const std::function<bool(const std::string&)>& wants);
std::vector<StoredArray> safetensors_arrays(const BlobPtr& blob);
/// WebDataset's .ten, whose arrays are numbered from 0.
std::vector<StoredArray> tenbin_arrays(const BlobPtr& blob);

}  // namespace stoker
