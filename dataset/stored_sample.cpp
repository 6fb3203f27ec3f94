#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/internal/stored_sample.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>

namespace stoker {

bool StoredSample::read(std::int64_t index, const std::stop_token& stop) {
  const InStage reading(Stage::Reading);
  for (auto& value : values_) value = {value.is_wanted};
  source_.read({&index, 1}, *this, stop);
  return !stop.stop_requested();
}

void StoredSample::put(std::size_t field, std::size_t /*row*/, const std::byte* value) {
  const Field& kind = source_.schema().fields[field];
  std::byte* copy = Scratch::take(kind.bytes());
  values_[field].bytes = {copy, std::copy_n(value, kind.bytes(), copy)};
  values_[field].shape = kind.shape;
}

void StoredSample::put_tensor(std::size_t field, std::size_t /*row*/, const Field& expected,
                              const Tensor& value) {
  const bool is_file = expected.varies();
  if (value.dtype() != (is_file ? DType::UInt8 : expected.dtype) ||
      value.rank() != (is_file ? 1 : expected.shape.rank())) {
    fail("it has {}, and the first sample has {}",
         Field{expected.name, value.dtype(), value.shape()},
         is_file ? "the bytes of an image file" : to_string(expected));
  }
  values_[field] = {values_[field].is_wanted, is_file, value.bytes(), value.shape(), value};
}

void StoredSample::put_string(std::size_t field, std::size_t /*row*/, const Field& /*expected*/,
                              std::string_view value) {
  std::byte* copy = Scratch::take(std::ssize(value));
  values_[field].bytes = {copy, std::ranges::copy(std::as_bytes(std::span(value)), copy).out};
  values_[field].shape = {std::ssize(value)};
}

std::byte* StoredSample::room_for_file(std::size_t field, std::size_t /*row*/, std::int64_t bytes) {
  if (bytes > INT32_MAX) fail("the file has {} bytes, and the limit is 2 GiB", bytes);
  StageLog::effort().bytes_read += bytes;
  std::byte* room = Scratch::take(bytes);
  values_[field].is_file = true;
  values_[field].bytes = {room, room + bytes};
  return room;
}

}  // namespace stoker
