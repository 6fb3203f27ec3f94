#include <stoker/dataset/formats/npz_writer.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/blob.h>
#include <stoker/device/internal/fail.h>

#include <format>

namespace stoker {
namespace {

/// Images with their channels last become N x H x W x C.
Tensor as_stored(const Tensor& rows) {
  const int rank = rows.rank();
  if (rank < 4 || rows.strides()[rank - 3] != 1 || rows.size(-1) * rows.size(-2) == 1) {
    return rows.contiguous();
  }
  return rows.transpose(-3, -2).transpose(-2, -1).contiguous();
}

}  // namespace

std::string npy_header(const Field& array) {
  if (array.dtype == DType::BFloat16) fail("NumPy has no bfloat16; use float16 or float32");
  const bool is_text = array.content == Content::Text;
  const std::string type =
      is_text ? std::format("U{}", array.shape.back())
      : is_time(array.content)
          ? std::format("M8[{}]", array.content == Content::Microseconds ? "us" : "ns")
          : std::format("{}{}", to_string(array.dtype)[0], size_of(array.dtype));  // b, u, i or f.
  std::string text = std::format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", type);
  for (const auto size : array.shape.part(0, array.shape.rank() - (is_text ? 1 : 0)))
    text += std::format("{}, ", size);
  text += "), }";
  constexpr std::string_view version_1("\x93NUMPY\x01\x00", 8);
  constexpr int prefix = version_1.size() + 2;
  text.resize(round_up(prefix + std::ssize(text) + 1, 64) - prefix, ' ');
  text.back() = '\n';
  return std::format("{}{:c}{:c}{}", version_1, static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

NpzWriter::NpzWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows,
                     std::vector<Field> fields)
    : path_(path), rows_(rows), fields_(std::move(fields)), zip_(path, ArchiveWriter::Kind::Zip) {}

void NpzWriter::begin_array(const Field& row, std::int64_t rows) {
  const std::string header =
      npy_header({row.name, row.dtype, row.shape.batched(rows), row.content});
  zip_.begin_member(row.name + ".npy", std::ssize(header) + rows * row.bytes());
  zip_.write(bytes_of(header));
}

void NpzWriter::add_rows(Field row, std::int64_t rows, std::span<const std::byte> bytes,
                         std::size_t number) {
  const bool is_padded = is_ragged(row.content);
  if (number == arrays_.size()) {
    const bool goes_first = number == 0 && rows_ && !is_padded;
    arrays_.push_back({row, goes_first ? nullptr : std::make_unique<SpoolFile>(path_)});
    if (goes_first) begin_array(row, *rows_);
  }
  Array& array = arrays_[number];
  array.rows += rows;
  if (is_padded) {
    array.row_bytes.resize(array.rows, row.bytes());
    array.row.shape[0] = row.shape[0] =
        std::max({array.row.shape[0], row.shape[0], std::int64_t{1}});
  }
  if (row != array.row)
    fail("an array has one shape, and the data has both {} and {}", array.row, row);
  array.spool ? array.spool->write(bytes) : zip_.write(bytes);
}

void NpzWriter::append(const RecordBatch& batch) {
  std::size_t number = 0;
  for (const auto& [name, values] : batch) {
    const Tensor stored = name == "image" ? as_stored(values) : values.contiguous();
    Field row{name, stored.dtype(), stored.shape().part(1, stored.rank())};
    for (const Field& field : fields_) {
      if (field.name == name && is_time(field.content) && row.dtype == field.dtype)
        row.content = field.content;
      if (field.content == Content::List && (field.name == name || field.name + "_mask" == name))
        row.content = Content::List;
    }
    add_rows(row, stored.size(0), stored.bytes(), number++);
  }
  for (const auto& [name, content, place, values] : batch.strings) {
    const bool is_text = content == Content::Text;
    for (const std::string& value : values) {
      const std::string stored = is_text ? recoded(value, "UTF-8", "UTF-32LE") : value;
      const auto length = std::ssize(stored) / (is_text ? 4 : 1);
      add_rows({name, is_text ? DType::UInt32 : DType::UInt8, {length}, content}, 1,
               bytes_of(stored), number);
      if (!is_text)
        add_rows({name + "_lengths", DType::Int64, {}}, 1, std::as_bytes(std::span(&length, 1)),
                 number + 1);
    }
    number += is_text ? 1 : 2;
  }
}

void NpzWriter::commit() {
  for (const Array& array : arrays_) {
    if (!array.spool) continue;
    begin_array(array.row, array.rows);
    array.spool->rewind();
    const auto row_size = array.row.bytes();
    const auto step = array.row_bytes.empty() ? ceil_div(1 << 20, std::max(row_size, 1L)) : 1;
    std::vector<std::byte> rows;
    for (std::int64_t row = 0; row < array.rows; row += step) {
      rows.assign(std::min(step, array.rows - row) * row_size, {});
      array.spool->read(array.row_bytes.empty() ? rows
                                                : std::span(rows).first(array.row_bytes[row]));
      zip_.write(rows);
    }
  }
  zip_.commit();
}

}  // namespace stoker
