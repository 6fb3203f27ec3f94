#include <stoker/device/remote/client_memory.h>

#include <algorithm>
#include <cstring>

namespace stoker::remote {
namespace {

constexpr std::int64_t most_staged_bytes = 128 << 20;

std::shared_ptr<Buffer> zeroed(Backend& backend, std::int64_t bytes) {
  const auto floats = std::max<std::int64_t>(ceil_div(bytes, 4), 1);
  auto buffer = backend.allocate(4 * floats);
  const Instruction fill{
      primitive::Map{{{}}, {0}}, {}, {{0, Layout::contiguous(DType::Float32, {floats})}}};
  const Binding binding{buffer.get()};
  backend.run({&fill, 1}, {&binding, 1});
  return buffer;
}

}  // namespace

void ClientMemory::charge(std::int64_t bytes) {
  const bool fits = bytes <= allowance_.each - charged_;
  if (fits && allowance_.left_for_all.fetch_sub(bytes) >= bytes) {
    charged_ += bytes;
    return;
  }
  if (fits) allowance_.left_for_all += bytes;
  refuse(RemoteError::Kind::OutOfMemory, "out of memory: {} MB asked for, and {} MB left {}",
         ceil_div(bytes, 1'000'000),
         std::max<std::int64_t>(fits ? allowance_.left_for_all.load() : allowance_.each - charged_,
                                0) /
             1'000'000,
         fits ? "by the other clients" : "of this client's share");
}

void ClientMemory::refund(std::int64_t bytes) {
  allowance_.left_for_all += bytes;
  charged_ -= bytes;
}

void ClientMemory::allocate(Id id, std::int64_t bytes) {
  require(id != 0 && !entries_.contains(id), "the buffer id {} is taken", id);
  require(bytes >= 0 && bytes < INT64_MAX / 2, "no buffer has {} bytes", bytes);
  charge(with_overhead(bytes));
  entries_.emplace(id, Entry{bytes});
}

void ClientMemory::release(Id id) {
  if (!entries_.contains(id)) return;  // It was refused, which has been told of.
  const Entry& entry = entries_.at(id);
  if (uploading_ == &entry) {
    uploading_ = nullptr;
    staging_.reset();
  }
  refund(with_overhead(entry.bytes));
  entries_.erase(id);
}

ClientMemory::Entry& ClientMemory::entry_at(Place place, std::int64_t bytes) {
  const auto found = entries_.find(place.buffer);
  require(found != entries_.end(), "this client has no buffer {}", place.buffer);
  Entry& entry = found->second;
  require(place.offset >= 0 && bytes >= 0 && bytes <= entry.bytes - place.offset,
          "{} bytes from {} on are outside a buffer of {}", bytes, place.offset, entry.bytes);
  return entry;
}

Binding ClientMemory::bind(Place place, std::int64_t bytes) {
  Entry& entry = entry_at(place, bytes);
  if (uploading_ == &entry) finish_upload();
  if (!entry.buffer) entry.buffer = zeroed(backend_, entry.bytes);
  return {entry.buffer.get(), place.offset};
}

void ClientMemory::write(Place target, std::string_view bytes) {
  Entry& entry = entry_at(target, std::ssize(bytes));
  if (bytes.empty()) return;
  if (!entry.buffer && uploading_ != &entry && entry.bytes <= most_staged_bytes) {
    if (uploading_ != nullptr) finish_upload();
    staging_ = backend_.allocate_staging(entry.bytes);
    uploading_ = &entry;
    staged_ = 0;
  }
  if (uploading_ != &entry || target.offset != staged_)
    return backend_.write(bind(target), std::as_bytes(std::span(bytes)));
  std::memcpy(staging_->address + staged_, bytes.data(), bytes.size());
  staged_ += std::ssize(bytes);
  if (staged_ == entry.bytes) finish_upload();
}

void ClientMemory::finish_upload() {
  Entry& entry = *std::exchange(uploading_, nullptr);
  const auto staging = std::move(staging_);
  std::fill(staging->address + staged_, staging->address + staging->bytes, std::byte{});
  auto [buffer, fence] = backend_.upload(staging);
  if (fence) fence->order_before_later_work();
  entry.buffer = std::move(buffer);
}

}  // namespace stoker::remote
