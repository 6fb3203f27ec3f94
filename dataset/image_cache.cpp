#include <stoker/dataset/internal/image_cache.h>
#include <stoker/dataset/transforms/picture.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <sys/mman.h>

namespace stoker {
namespace {

constexpr std::int64_t alignment = 64;

}  // namespace

ImageCache::ImageCache(std::int64_t slots, std::int64_t budget) : budget_(budget) {
  if (budget > memory_budget()) {
    fail("a cache of {} MB is more than the {} MB of memory that this process may use",
         budget / 1'000'000, memory_budget() / 1'000'000);
  }
  const auto table = round_up(slots * std::int64_t{sizeof(void*)}, alignment);
  is_full_ = table >= budget;
  if (is_full_) return;
  void* memory = mmap(nullptr, budget, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    fail("there is no room for a cache of {} MB; make it smaller", budget / 1'000'000);
  }
  madvise(memory, budget, MADV_HUGEPAGE);
  memory_ = static_cast<std::byte*>(memory);
  used_ = table;
}

ImageCache::~ImageCache() {
  if (memory_ != nullptr) munmap(memory_, budget_);
}

std::atomic_ref<const ImageCache::Entry*> ImageCache::place(std::int64_t slot) const {
  return std::atomic_ref(reinterpret_cast<const Entry**>(memory_)[slot]);
}

const ImageCache::Entry* ImageCache::find(std::int64_t slot) const {
  return memory_ != nullptr ? place(slot).load(std::memory_order_acquire) : nullptr;
}

void ImageCache::offer(std::int64_t slot, image::ImageFile& file, std::size_t file_hash) {
  constexpr auto entry_bytes = round_up(sizeof(Entry), alignment);
  const DType dtype = file.wanted().dtype;
  const auto bytes = entry_bytes + round_up(file.extent().count() * size_of(dtype), alignment);
  std::int64_t start = used_;
  do {
    if (memory_ == nullptr || start + bytes > budget_) {
      is_full_ = true;
      return;
    }
    file.whole();  // Before room is claimed, since it may throw.
  } while (!used_.compare_exchange_weak(start, start + bytes));
  const auto pixels = image::Pixels::planar(file.extent(), dtype, memory_ + start + entry_bytes);
  copy_pixels(file.whole(), pixels);
  place(slot).store(new (memory_ + start) Entry{file.header(), file.shrink(), pixels, file_hash},
                    std::memory_order_release);
}

}  // namespace stoker
