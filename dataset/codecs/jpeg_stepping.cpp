#include <stoker/dataset/codecs/jpeg_blocks.h>
#include <stoker/dataset/codecs/jpeg_codes.h>
#include <stoker/dataset/codecs/jpeg_scan.h>
#include <stoker/dataset/internal/scratch.h>

#include <utility>

namespace stoker::image {
namespace {

/// What building the tables costs, and what stepping over a byte does, in bytes that libjpeg
/// decodes in the same time.
constexpr double setting_up = 2000;
constexpr double stepping = 0.2;

/// Copies runs of MCUs from a scan into a new one.
class Copier {
 public:
  Copier(const ScanBits& bits, std::span<const Scan::Block> mcu, const std::uint32_t* starts)
      : bits_(bits), mcu_(mcu), start_(starts), codes_(Scratch::take<DcCodes>(std::ssize(mcu))) {
    for (std::size_t i = 0; i < mcu.size(); ++i) new (codes_ + i) DcCodes(*mcu[i].dc);
  }

  /// Runs come in the scan's order.
  void copy(std::int64_t first, std::int64_t end, BitWriter& writer) {
    pass_to(first);
    // Means are coded as differences, and this MCU follows another one than it did.
    for (std::size_t i = 0; i < mcu_.size(); ++i, ++start_) {
      const int component = mcu_[i].component;
      std::int64_t position = *start_;
      means_[component] += codes_[i].read(bits_, position);
      codes_[i].write(means_[component] - written_means_[component], writer);
      written_means_[component] = means_[component];
      writer.copy(bits_, position, start_[1]);
    }
    ++next_;
    const auto rest = *start_;
    pass_to(end);
    writer.copy(bits_, rest, *start_);
    written_means_ = means_;
  }

 private:
  void pass_to(std::int64_t mcu) {
    const auto size = std::ssize(mcu_);
    for (int i = 0; i < size; ++i) {
      std::int64_t sum = 0;
      for (std::int64_t block = i; block < (mcu - next_) * size; block += size) {
        std::int64_t position = start_[block];
        sum += codes_[i].read(bits_, position);
      }
      means_[mcu_[i].component] += sum;
    }
    start_ += (mcu - std::exchange(next_, mcu)) * size;
  }

  ScanBits bits_;
  std::span<const Scan::Block> mcu_;
  const std::uint32_t* start_;  // Of the MCU `next_`.
  DcCodes* codes_;
  std::int64_t next_ = 0;
  std::array<std::int16_t, MAX_COMPS_IN_SCAN> means_{};
  std::array<std::int16_t, MAX_COMPS_IN_SCAN> written_means_{};
};

}  // namespace

std::optional<SmallerScan> cut_by_stepping(const Scan& scan, Rect wanted) {
  const double bytes_each = static_cast<double>(scan.coded.size()) / scan.across / scan.down;
  const double passed = 1.0 * wanted.bottom() * scan.across;
  if (((1 - stepping) * passed - 1.0 * wanted.width * wanted.height) * bytes_each < setting_up ||
      scan.coded.size() >= INT32_MAX / 8) {
    return std::nullopt;
  }

  const ScanBits bits = unstuff(scan.coded);
  // A difference that is coded afresh takes at most four bytes.
  BitWriter writer(
      Scratch::take<std::uint8_t>(bits.size / 8 + (wanted.height + 1) * 4 * D_MAX_BLOCKS_IN_MCU));
  const auto count = ((wanted.bottom() - 1) * std::int64_t{scan.across} + wanted.right()) *
                     std::ssize(scan.blocks);
  Copier copier(bits, scan.blocks,
                find_block_starts(bits, scan.blocks, count, 1.0 * wanted.bottom() / scan.down));
  for (std::int64_t y = wanted.y; y < wanted.bottom(); ++y) {
    copier.copy(y * scan.across + wanted.x, y * scan.across + wanted.right(), writer);
  }
  const Bytes plain = writer.finish();
  auto* const begin = SmallerScan::take_room(2 * std::ssize(plain));
  return SmallerScan{{begin, stuff(plain, begin)}, wanted};
}

}  // namespace stoker::image
