#include <stoker/dataset/formats/npz_writer.h>
#include <stoker/device/internal/fail.h>

namespace stoker {
namespace {

std::string npy_header(DType dtype, const Shape& shape) {
  const std::string name = to_string(dtype);
  const char kind = dtype == DType::Bool ? 'b' : name[0];  // 'u', 'i' or 'f'.
  std::string text = fmt::format(
      "{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},), }}", kind, size_of(dtype),
      listed(shape, [](std::int64_t size) { return std::to_string(size); }));
  constexpr std::string_view version_1("\x93NUMPY\x01\x00", 8);
  constexpr int prefix = version_1.size() + 2;
  text.resize(round_up(prefix + std::ssize(text) + 1, 64) - prefix, ' ');
  text.back() = '\n';
  return fmt::format("{}{:c}{:c}{}", version_1, static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

/// Images with their channels last become N x H x W x C.
Tensor as_stored(const Tensor& rows) {
  const int rank = rows.rank();
  if (rank < 4 || rows.strides()[rank - 3] != 1 || rows.size(-1) * rows.size(-2) == 1) {
    return rows.contiguous();
  }
  return rows.transpose(-3, -2).transpose(-2, -1).contiguous();
}

}  // namespace

NpzWriter::NpzWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows)
    : path_(path), rows_(rows), zip_(path, ArchiveWriter::Kind::Zip) {}

void NpzWriter::begin_array(const Field& row, std::int64_t rows) {
  const std::string header = npy_header(row.dtype, row.shape.batched(rows));
  zip_.begin_member(row.name + ".npy", std::ssize(header) + rows * row.bytes());
  zip_.write(std::as_bytes(std::span(header)));
}

void NpzWriter::append(const Record& batch) {
  std::size_t number = 0;
  for (const auto& [name, values] : batch) {
    const Tensor stored = name == "image" ? as_stored(values) : values.contiguous();
    const Field row{name, stored.dtype(), stored.shape().part(1, stored.rank())};
    if (row.dtype == DType::BFloat16) fail("NumPy has no bfloat16; use float16 or float32");
    if (number == arrays_.size()) {
      const bool goes_first = number == 0 && rows_;
      arrays_.push_back({row, goes_first ? nullptr : std::make_unique<SpoolFile>(path_)});
      if (goes_first) begin_array(row, *rows_);
    }
    auto& [first, spool, rows] = arrays_[number++];
    rows += stored.size(0);
    if (row != first) fail("an array has one shape, and the data has both {} and {}", first, row);
    spool ? spool->write(stored.bytes()) : zip_.write(stored.bytes());
  }
}

void NpzWriter::commit() {
  for (const auto& [row, spool, rows] : arrays_) {
    if (!spool) continue;
    begin_array(row, rows);
    spool->read_back([&](std::span<const std::byte> bytes) { zip_.write(bytes); });
  }
  zip_.commit();
}

}  // namespace stoker
