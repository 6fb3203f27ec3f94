#include <stoker/dataset/source.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

void RowSink::put_all(std::size_t field, std::span<const std::byte* const> values) {
  for (std::size_t row = 0; row < values.size(); ++row) put(field, row, values[row]);
}

void RowSink::put_tensor(std::size_t field, std::size_t row, const Field& expected,
                         const Tensor& value) {
  if (!wants(field)) return;
  if (value.dtype() != expected.dtype || value.shape() != expected.shape) {
    refuse_unlike({expected.name, value.dtype(), value.shape()}, expected);
  }
  put(field, row, value.bytes().data());
}

void RowSink::put_string(std::size_t field, std::size_t row, const Field& expected,
                         std::string_view value) {
  if (!wants(field)) return;
  put_tensor(
      field, row, expected,
      Tensor::from(std::span(reinterpret_cast<const std::uint8_t*>(value.data()), value.size())));
}

std::byte* RowSink::room_for_file(std::size_t /*field*/, std::size_t /*row*/,
                                  std::int64_t /*bytes*/) {
  fail("a source gave an image file for a field of fixed shape");
}

void refuse_unlike(const Field& found, const Field& first) {
  const bool differs_in_size =
      found.name == "image" && found.dtype == first.dtype && found.shape.rank() >= 3 &&
      found.shape.rank() == first.shape.rank() && found.shape[0] == first.shape[0];
  fail("it has {}, and the first sample has {}; {}", found, first,
       differs_in_size ? "give the images one size, as with --transform resize=256,center_crop=224"
       : found.shape == first.shape
           ? "give it one type in all samples, as by writing 0.0 for 0"
           : "make them alike, name the field in the option sequences to have it "
             "padded, or give a batcher (in Python, a collate_fn)");
}

}  // namespace stoker
