#include <stoker/dataset/formats/stored_array.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <cstring>
#include <format>

namespace stoker {
namespace {

using Needs = StoredType::Needs;

char* gather(const StoredArray& array, const char* from, int axis, char* to) {
  const auto bytes = array.type.bytes;
  if (axis == array.shape.rank()) return std::copy_n(from, bytes, to);
  if (axis + 1 == array.shape.rank() && array.strides[axis] == bytes)
    return std::copy_n(from, bytes * array.shape[axis], to);
  for (std::int64_t i = 0; i < array.shape[axis]; ++i)
    to = gather(array, from + i * array.strides[axis], axis + 1, to);
  return to;
}

}  // namespace

StoredType StoredType::named(std::string_view descr) {
  const bool is_swapped = descr.starts_with('>');
  const std::string_view code =
      descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  const char kind = code.empty() ? '?' : code[0];
  const auto count = std::min<std::int64_t>(
      whole_number(code.substr(std::min<std::size_t>(1, code.size()), code.find('[') - 1))
          .value_or(0),
      INT32_MAX);
  StoredType type{.bytes = count, .is_swapped = is_swapped};
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (dtype == DType::BFloat16 || to_string(dtype)[0] != kind || size_of(dtype) != count)
      continue;
    type = of(dtype);
    type.is_swapped = is_swapped;
    return type;
  }
  if (code == "u8") return {DType::Int64, 8, Content::Numbers, Needs::RangeCheck, is_swapped};
  if (code == "M8[us]" || code == "M8[ns]")
    return {DType::Int64, 8, code[3] == 'u' ? Content::Microseconds : Content::Nanoseconds,
            Needs::Nothing, is_swapped};
  if (kind == 'S' && count > 0) return {DType::UInt8, count, Content::Bytes, Needs::Trimming};
  if (kind == 'U' && count > 0)
    return {DType::UInt8, 4 * count, Content::Text, Needs::Recoding, is_swapped};
  type.unheld = kind == 'O'   ? "pickled Python objects"
                : kind == 'c' ? std::format("complex{}", 8 * count)
                : kind == 'M' || kind == 'm'
                    ? std::format("{}64{}", kind == 'M' ? "datetime" : "timedelta",
                                  code.substr(std::min(code.find('['), code.size())))
                : kind == 'f' ? std::format("float{}", 8 * count)
                              : "NumPy's " + std::string(descr.substr(0, 32));
  return type;
}

StoredArray StoredArray::dense(std::string name, BlobPtr blob, std::int64_t offset, StoredType type,
                               const Shape& shape, bool is_fortran) {
  StoredArray array{std::move(name), std::move(blob), offset, std::move(type), shape, shape};
  std::int64_t step = array.type.bytes;
  bool is_empty = false;
  for (int i = 0; i < shape.rank(); ++i) {
    const int axis = is_fortran ? i : shape.rank() - 1 - i;
    array.strides[axis] = step;
    is_empty |= shape[axis] == 0;
    if (shape[axis] < 0 || __builtin_mul_overflow(step, std::max(shape[axis], 1L), &step) ||
        step > std::int64_t{1} << 50) {
      fail("{} is damaged: its header has the shape {}", array.blob->name(), shape);
    }
  }
  array.blob->require(offset, is_empty ? 0 : step);
  return array;
}

std::int64_t StoredArray::reach(int axes) const {
  std::int64_t bytes = type.bytes;
  for (int axis = axes; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0) return 0;
    bytes += (shape[axis] - 1) * strides[axis];
  }
  return bytes;
}

bool StoredArray::is_plain(int axes) const {
  std::int64_t step = type.bytes;
  for (int axis = shape.rank() - 1; axis >= axes; step *= shape[axis--]) {
    if (strides[axis] != step && shape[axis] > 1) return false;
  }
  return type.needs == Needs::Nothing && (!type.is_swapped || type.bytes == 1);
}

void StoredArray::unpack(const char* start, int axes, std::string& values) const {
  values.resize(shape.part(axes, shape.rank()).count() * type.bytes);
  if (!values.empty()) gather(*this, start, axes, values.data());
  const std::size_t unit = type.needs == Needs::Recoding ? 4 : type.bytes;
  for (std::size_t at = 0; type.is_swapped && at < values.size(); at += unit)
    std::reverse(&values[at], &values[at] + unit);
  if (type.needs == Needs::Truth)
    std::ranges::replace_if(values, [](char c) { return c != 0; }, '\1');
  for (std::size_t at = 0; type.needs == Needs::RangeCheck && at < values.size(); at += unit) {
    if (value_at<std::int64_t>(values, at) < 0)
      fail("its '{}' has a uint64 that is beyond an int64", name);
  }
  if (type.needs == Needs::Trimming) values.erase(values.find_last_not_of('\0') + 1);
  if (type.needs == Needs::Recoding) {
    values.resize(round_up(static_cast<std::int64_t>(values.find_last_not_of('\0') + 1), 4));
    values = recoded(values, "UTF-32LE", "UTF-8");
  }
}

std::vector<StoredArray> tenbin_arrays(const BlobPtr& blob) {
  // Each array is two chunks: its type, a name, its rank and its sizes, and then its elements.
  std::int64_t at = 0;
  const auto next_chunk = [&] {
    const std::string start = blob->read(at, 16);
    const auto bytes = value_at<std::int64_t>(start, 8);
    if (!start.starts_with("~TenBin~")) fail("{} is no .ten file", blob->name());
    blob->require(at + 16, bytes);
    return std::pair(std::exchange(at, at + 16 + round_up(bytes, 64)) + 16, bytes);
  };
  std::vector<StoredArray> arrays;
  while (at < blob->size()) {
    const auto [start, bytes] = next_chunk();
    const std::string header = blob->read(start, bytes);
    const auto rank = value_at<std::int64_t>(header, 16);
    if (rank < 0 || rank >= max_rank - 1 || bytes < 24 + 8 * rank)
      fail("{} has an array of {} axes", blob->name(), rank);
    Shape shape;
    for (int axis = 0; axis < rank; ++axis)
      shape.push_back(value_at<std::int64_t>(header, 24 + 8 * axis));
    const auto [offset, size] = next_chunk();
    const auto type = StoredType::named(
        header.substr(0, 8).c_str());  // NOLINT(readability-redundant-string-cstr): to its zero.
    if (arrays
            .emplace_back(
                StoredArray::dense(std::to_string(arrays.size()), blob, offset, type, shape))
            .reach(0) != size) {
      fail("{} has an array whose bytes do not match its shape", blob->name());
    }
  }
  return arrays;
}

}  // namespace stoker
