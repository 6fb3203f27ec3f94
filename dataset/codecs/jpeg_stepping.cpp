#include <stoker/dataset/codecs/jpeg_codes.h>
#include <stoker/dataset/codecs/jpeg_scan.h>
#include <stoker/dataset/internal/scratch.h>

#include <utility>

namespace stoker::image {
namespace {

/// What building the tables costs, and what stepping over a byte does, in bytes that libjpeg
/// decodes in the same time.
constexpr double setting_up = 2000;
constexpr double stepping = 0.3;

/// Copies runs of MCUs from a scan into a new one.
class Stepper {
 public:
  Stepper(std::span<const Scan::Block> blocks, const ScanBits& bits) : bits_(bits) {
    for (const auto& [component, dc, ac] : blocks) {
      // Blocks that share a table are neighbours.
      const bool shares_dc = count_ > 0 && blocks[count_ - 1].dc == dc;
      const bool shares_ac = count_ > 0 && blocks[count_ - 1].ac == ac;
      blocks_.at(count_) = {
          component,
          shares_dc ? blocks_.at(count_ - 1).dc : new (Scratch::take<DcCodes>(1)) DcCodes(*dc),
          shares_ac ? blocks_.at(count_ - 1).ac : new (Scratch::take<AcSteps>(1)) AcSteps(*ac)};
      ++count_;
    }
  }

  /// Runs come in the scan's order.
  void copy(std::int64_t first, std::int64_t end, BitWriter& writer) {
    skip_to(first);
    copy_with_new_neighbour(writer);
    const auto start = position_;
    skip_to(end);
    writer.copy(bits_, start, position_);
    written_means_ = means_;
  }

 private:
  struct Block {
    int component;
    const DcCodes* dc;
    const AcSteps* ac;
  };

  std::span<const Block> blocks() const { return {blocks_.data(), count_}; }

  void check(std::int64_t position) const {
    if (position > bits_.size) refuse_damaged("JPEG", "its data ends early");
  }

  void skip_to(std::int64_t mcu) {
    const ScanBits bits = bits_;
    std::int64_t position = position_;
    for (; next_ < mcu; ++next_) {
      for (const auto& [component, dc, ac] : blocks()) {
        means_[component] += dc->read(bits, position);
        position = ac->skip(bits, position);
      }
      check(position);
    }
    position_ = position;
  }

  /// Means are coded as differences, and this MCU follows another one than it did.
  void copy_with_new_neighbour(BitWriter& writer) {
    for (const auto& [component, dc, ac] : blocks()) {
      means_[component] += dc->read(bits_, position_);
      dc->write(means_[component] - written_means_[component], writer);
      written_means_[component] = means_[component];
      const auto start = std::exchange(position_, ac->skip(bits_, position_));
      check(position_);
      writer.copy(bits_, start, position_);
    }
    ++next_;
  }

  ScanBits bits_;
  std::array<Block, D_MAX_BLOCKS_IN_MCU> blocks_{};
  std::size_t count_ = 0;
  std::int64_t next_ = 0;  // The MCU at `position_`.
  std::int64_t position_ = 0;
  std::array<std::int16_t, MAX_COMPS_IN_SCAN> means_{};
  std::array<std::int16_t, MAX_COMPS_IN_SCAN> written_means_{};
};

}  // namespace

std::optional<SmallerScan> cut_by_stepping(const Scan& scan, Rect wanted) {
  const double bytes_each = static_cast<double>(scan.coded.size()) / scan.across / scan.down;
  const double passed = 1.0 * wanted.bottom() * scan.across;
  if (((1 - stepping) * passed - 1.0 * wanted.width * wanted.height) * bytes_each < setting_up)
    return std::nullopt;

  const ScanBits bits = unstuff(scan.coded);
  // A difference that is coded afresh takes at most four bytes.
  BitWriter writer(
      Scratch::take<std::uint8_t>(bits.size / 8 + (wanted.height + 1) * 4 * D_MAX_BLOCKS_IN_MCU));
  Stepper stepper(scan.blocks, bits);
  for (std::int64_t y = wanted.y; y < wanted.bottom(); ++y) {
    stepper.copy(y * scan.across + wanted.x, y * scan.across + wanted.right(), writer);
  }
  const Bytes plain = writer.finish();
  auto* const begin = SmallerScan::take_room(2 * std::ssize(plain));
  return SmallerScan{{begin, stuff(plain, begin)}, wanted};
}

}  // namespace stoker::image
