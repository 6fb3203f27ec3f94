#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/stages.h>
#include <stoker/dataset/storage/mapping.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/shape.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <set>

namespace stoker {
namespace {

constexpr std::int64_t region_bytes = 256 << 10;
constexpr std::int64_t most_held_regions = (800 << 20) / region_bytes;
constexpr std::size_t most_maps = 16'384;  // A quarter of what Linux allows a process.

struct Maps {
  ProcessMutex mutex;
  std::set<Mapping*> all;
  std::atomic<std::int64_t> held_regions = 0;
};

Maps& maps() {
  static Maps& instance = *new Maps;
  return instance;
}

// This model of storage is safe in a signal handler.
[[gnu::tls_model("initial-exec")]] thread_local Peek* current_peek = nullptr;
struct sigaction earlier_handler{};

}  // namespace

void require_unchanged(const Blob& blob) {
  struct stat status{};
  if (stat(blob.identity().path.c_str(), &status) != 0) fail_with_errno("read", blob.name());
  if (status.st_size == blob.size() &&
      status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec == blob.identity().written)
    return;
  fail("{} was {} while read", blob.name(), status.st_size < blob.size() ? "cut short" : "changed");
}

Mapping::~Mapping() {
  if (address_ == nullptr) return;
  const std::scoped_lock lock(maps().mutex);
  maps().all.erase(this);
  maps().held_regions -= std::ranges::count_if(is_held_, [](const auto& is) { return is.load(); });
  munmap(address_, blob_.size());
}

const char* Mapping::address() {
  if (address_ != nullptr || is_refused_) return address_;
  const std::scoped_lock lock(maps().mutex);
  if (address_ != nullptr) return address_;
  const int file = open(blob_.identity().path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  void* map = file >= 0 && maps().all.size() < most_maps
                  ? mmap(nullptr, blob_.size(), PROT_READ, MAP_SHARED, file, 0)
                  : MAP_FAILED;
  if (file >= 0) close(file);
  is_refused_ = map == MAP_FAILED;
  if (is_refused_) return nullptr;
  is_held_ = std::vector<std::atomic<bool>>(blob_.size() / region_bytes + 1);
  maps().all.insert(this);
  return address_ = static_cast<char*>(map);
}

void Mapping::touch(std::int64_t offset, std::int64_t bytes) {
  for (auto region = offset / region_bytes; region <= (offset + bytes) / region_bytes; ++region) {
    if (is_held_[region].load(std::memory_order_relaxed) || is_held_[region].exchange(true))
      continue;
    if (++maps().held_regions > most_held_regions) let_go_of_all();
  }
}

void Mapping::let_go_of_all() {
  const std::scoped_lock lock(maps().mutex);
  if (maps().held_regions <= most_held_regions) return;
  for (Mapping* map : maps().all) {
    const auto held =
        std::ranges::count_if(map->is_held_, [](auto& is) { return is.exchange(false); });
    if (held > 0) madvise(map->address_, map->blob_.size(), MADV_DONTNEED);
    maps().held_regions -= held;
  }
}

Peek::Peek() : outer_(std::exchange(current_peek, this)) {}

Peek::~Peek() { current_peek = outer_; }

void Peek::catch_faults() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
    const auto at = reinterpret_cast<std::uintptr_t>(info->si_addr);
    for (std::size_t i = 0; current_peek != nullptr && i < current_peek->seen_.size(); ++i) {
      Mapping& map = *current_peek->seen_[i];
      // Python's faulthandler, if it came later, raises the signal again without the address.
      const bool is_passed_on = info->si_code == SI_TKILL;
      char* start = map.address_;
      if (!is_passed_on && at - reinterpret_cast<std::uintptr_t>(start) >=
                               static_cast<std::uintptr_t>(map.blob_.size())) {
        continue;
      }
      if (is_passed_on) return;  // The fault then comes again, and straight here.
      map.has_faulted_ = true;
      constexpr int zeros = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
      if (mmap(start, map.blob_.size(), PROT_READ, zeros, -1, 0) != MAP_FAILED) return;
    }
    sigaction(signal, &earlier_handler, nullptr);
    if (info->si_code <= 0) raise(signal);  // A fault comes again by itself.
  };
  sigaction(SIGBUS, &action, &earlier_handler);
}

const char* Peek::all_of(const Blob& blob) {
  Mapping* map = blob.mapping();
  if (map == nullptr) return blob.memory();
  const char* address = map->address();
  if (address != nullptr && std::find(seen_.rbegin(), seen_.rend(), map) == seen_.rend()) {
    [[maybe_unused]] static const bool catches = (catch_faults(), true);
    seen_.push_back(map);
  }
  return address;
}

void Peek::touch(const Blob& blob, std::int64_t offset, std::int64_t bytes) {
  if (Mapping* map = blob.mapping()) map->touch(offset, bytes);
}

void Peek::touch_rows(const Blob& blob, std::int64_t offset, std::int64_t stride,
                      std::int64_t bytes, std::span<const std::int64_t> rows) {
  if (Mapping* map = blob.mapping()) {
    for (const auto row : rows) map->touch(offset + row * stride, bytes);
  }
}

std::string_view Peek::at(const Blob& blob, std::int64_t offset, std::int64_t bytes) {
  blob.require(offset, bytes);
  StageLog::effort().bytes_read += bytes;
  if (const char* all = all_of(blob)) {
    touch(blob, offset, bytes);
    return {all + offset, static_cast<std::size_t>(bytes)};
  }
  buffer_.resize(bytes);
  blob.read(offset, std::as_writable_bytes(std::span(buffer_)));
  return buffer_;
}

void Peek::confirm() const {
  for (const Mapping* map : seen_) {
    // The page that a file ends in shows zeros beyond its end, with no fault.
    const Blob& blob = map->blob_;
    require_unchanged(blob);
    if (map->has_faulted_) fail("{} was rewritten while read, or its storage failed", blob.name());
  }
}

}  // namespace stoker
