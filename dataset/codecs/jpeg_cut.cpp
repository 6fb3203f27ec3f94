#include <stoker/dataset/codecs/jpeg_codes.h>
#include <stoker/dataset/codecs/jpeg_cut.h>
#include <stoker/dataset/internal/scratch.h>

#include <algorithm>
#include <optional>

namespace stoker::image {
namespace {

/// What building the tables costs, and what stepping over a byte does, in bytes that libjpeg
/// decodes in the same time.
constexpr double setting_up = 2000;
constexpr double stepping = 0.3;

/// The image in MCUs, the groups of blocks that a scan is a row-major list of.
struct Grid {
  int mcu_width;
  int mcu_height;
  int across;
  int down;
  std::int64_t interval;  // MCUs from one restart to the next.

  explicit Grid(const jpeg_decompress_struct& jpeg)
      : mcu_width(DCTSIZE * (jpeg.num_components > 1 ? jpeg.max_h_samp_factor : 1)),
        mcu_height(DCTSIZE * (jpeg.num_components > 1 ? jpeg.max_v_samp_factor : 1)),
        across(static_cast<int>(ceil_div(jpeg.image_width, mcu_width))),
        down(static_cast<int>(ceil_div(jpeg.image_height, mcu_height))),
        interval(jpeg.restart_interval > 0 ? jpeg.restart_interval : std::int64_t{across} * down) {}

  Rect covering(Rect pixels) const {
    const int x = pixels.x / mcu_width;
    const int y = pixels.y / mcu_height;
    return {x, y, std::min<int>(ceil_div(pixels.right(), mcu_width), across) - x,
            std::min<int>(ceil_div(pixels.bottom(), mcu_height), down) - y};
  }

  std::int64_t end_of(Rect mcus) const {
    return std::int64_t{mcus.bottom() - 1} * across + mcus.right();
  }

  bool pays_to_cut(Rect mcus, std::size_t scan_bytes) const {
    const double bytes_each = static_cast<double>(scan_bytes) / across / down;
    const double all = static_cast<double>(mcus.bottom()) * across;
    const double wanted = static_cast<double>(mcus.width) * mcus.height;
    const double walked = std::min(all, wanted + static_cast<double>(mcus.height * interval) / 2);
    return (all - wanted - stepping * walked) * bytes_each > setting_up;
  }
};

/// Copies runs of MCUs from a scan into a new one that has no restarts.
class Cutter {
 public:
  Cutter(const jpeg_decompress_struct& jpeg, const ScanBits& scan, std::int64_t interval)
      : scan_(scan), interval_(interval) {
    for (int i = 0; i < jpeg.comps_in_scan; ++i) {
      const jpeg_component_info& component = *jpeg.cur_comp_info[i];
      auto& dc = dc_codes_.at(component.dc_tbl_no);
      auto& ac = ac_steps_.at(component.ac_tbl_no);
      if (!dc) dc.emplace(*jpeg.dc_huff_tbl_ptrs[component.dc_tbl_no]);
      if (!ac) ac.emplace(*jpeg.ac_huff_tbl_ptrs[component.ac_tbl_no]);
      for (int n = blocks_of(jpeg, component); n > 0; --n)
        blocks_.at(block_count_++) = {&*dc, &*ac, i};
    }
  }

  static int blocks_of(const jpeg_decompress_struct& jpeg, const jpeg_component_info& component) {
    return jpeg.num_components > 1 ? component.h_samp_factor * component.v_samp_factor : 1;
  }

  /// Runs come in the scan's order.
  void copy(std::int64_t first, std::int64_t end, BitWriter& writer) {
    while (first < end) {
      if (first / interval_ != segment_) {
        segment_ = first / interval_;
        next_ = segment_ * interval_;
        position_ = scan_.bounds[segment_];
        means_ = {};
      }
      skip_to(first);
      copy_with_new_neighbour(writer);
      const auto start = position_;
      first = std::min(end, (segment_ + 1) * interval_);
      skip_to(first);
      writer.copy(scan_, start, position_);
      written_means_ = means_;
    }
  }

 private:
  struct Block {
    const DcCodes* dc;
    const AcSteps* ac;
    int component;
  };

  std::span<const Block> blocks() const { return {blocks_.data(), block_count_}; }

  void check(std::int64_t position) const {
    if (position > scan_.bounds[segment_ + 1]) refuse_damaged("JPEG", "its data ends early");
  }

  void skip_to(std::int64_t mcu) {
    const ScanBits scan = scan_;
    std::int64_t position = position_;
    for (; next_ < mcu; ++next_) {
      for (const auto& [dc, ac, component] : blocks()) {
        means_[component] += dc->read(scan, position);
        position = ac->skip(scan, position);
      }
      check(position);
    }
    position_ = position;
  }

  /// Means are coded as differences, and this MCU follows another one than it did.
  void copy_with_new_neighbour(BitWriter& writer) {
    for (const auto& [dc, ac, component] : blocks()) {
      means_[component] += dc->read(scan_, position_);
      dc->write(static_cast<int>(means_[component] - written_means_[component]), writer);
      written_means_[component] = means_[component];
      const auto start = std::exchange(position_, ac->skip(scan_, position_));
      check(position_);
      writer.copy(scan_, start, position_);
    }
    ++next_;
  }

  ScanBits scan_;
  std::int64_t interval_;
  std::array<std::optional<DcCodes>, NUM_HUFF_TBLS> dc_codes_;
  std::array<std::optional<AcSteps>, NUM_HUFF_TBLS> ac_steps_;
  std::array<Block, D_MAX_BLOCKS_IN_MCU> blocks_{};
  std::size_t block_count_ = 0;
  std::int64_t segment_ = -1;
  std::int64_t next_ = 0;  // The MCU at `position_`.
  std::int64_t position_ = 0;
  std::array<std::int16_t, MAX_COMPS_IN_SCAN> means_{};
  std::array<std::int16_t, MAX_COMPS_IN_SCAN> written_means_{};
};

/// Also completes the tables, which changes none of the codes that they had.
bool prepare_to_cut(jpeg_decompress_struct& jpeg) {
  if (jpeg.progressive_mode != FALSE || jpeg.arith_code != FALSE ||
      jpeg.comps_in_scan != jpeg.num_components || jpeg.Ss != 0 || jpeg.data_precision != 8) {
    return false;
  }
  int blocks = 0;
  for (const auto* component : std::span(jpeg.cur_comp_info, jpeg.comps_in_scan)) {
    blocks += Cutter::blocks_of(jpeg, *component);
    if (std::max(component->dc_tbl_no, component->ac_tbl_no) >= NUM_HUFF_TBLS) return false;
    JHUFF_TBL* dc = jpeg.dc_huff_tbl_ptrs[component->dc_tbl_no];
    if (dc == nullptr || jpeg.ac_huff_tbl_ptrs[component->ac_tbl_no] == nullptr) return false;
    if (!DcCodes::complete(*dc)) return false;
  }
  return blocks <= D_MAX_BLOCKS_IN_MCU;
}

/// A file with no tables: libjpeg keeps those that it has read.
Bytes abbreviated_file(const jpeg_decompress_struct& jpeg, Rect size, Bytes bits) {
  // libjpeg takes its quick path only while this much input is left.
  constexpr int padding = 512 * D_MAX_BLOCKS_IN_MCU;
  constexpr int most_markers = 64;
  auto* const file = Scratch::take<std::uint8_t>(most_markers + 2 * std::ssize(bits) + padding);
  std::uint8_t* next = file;
  const auto put = [&](auto... bytes) { ((*next++ = static_cast<std::uint8_t>(bytes)), ...); };
  const int count = jpeg.num_components;
  put(0xff, 0xd8, 0xff, 0xc1, 0, 8 + 3 * count, 8);
  put(size.height >> 8, size.height, size.width >> 8, size.width, count);
  for (const auto& c : std::span(jpeg.comp_info, count)) {
    put(c.component_id, c.h_samp_factor << 4 | c.v_samp_factor, c.quant_tbl_no);
  }
  put(0xff, 0xda, 0, 6 + 2 * count, count);
  for (const auto* c : std::span(jpeg.cur_comp_info, count)) {
    put(c->component_id, c->dc_tbl_no << 4 | c->ac_tbl_no);
  }
  put(0, DCTSIZE2 - 1, 0);
  next = stuff(bits, next);
  put(0xff, JPEG_EOI);
  return {file, std::fill_n(next, padding, 0)};
}

}  // namespace

Rect cut_jpeg(JpegReader& jpeg, Rect region) {
  const Rect whole{0, 0, static_cast<int>(jpeg->image_width), static_cast<int>(jpeg->image_height)};
  const Bytes coded(jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer);
  const Grid grid(*jpeg.get());
  const Rect mcus = grid.covering(region);
  if (!grid.pays_to_cut(mcus, coded.size()) || !prepare_to_cut(*jpeg.get())) return whole;
  const ScanBits scan = unstuff(coded, ceil_div(grid.end_of(mcus), grid.interval));
  if (scan.bounds.empty()) return whole;

  // A difference that is coded afresh takes at most four bytes.
  const auto runs = mcus.height + std::ssize(scan.bounds);
  BitWriter writer(
      Scratch::take<std::uint8_t>(scan.bounds.back() / 8 + runs * 4 * D_MAX_BLOCKS_IN_MCU));
  Cutter cutter(*jpeg.get(), scan, grid.interval);
  for (std::int64_t y = mcus.y; y < mcus.bottom(); ++y) {
    cutter.copy(y * grid.across + mcus.x, y * grid.across + mcus.right(), writer);
  }

  Rect kept{mcus.x * grid.mcu_width, mcus.y * grid.mcu_height};
  kept.width = std::min(mcus.right() * grid.mcu_width, whole.width) - kept.x;
  kept.height = std::min(mcus.bottom() * grid.mcu_height, whole.height) - kept.y;
  const Bytes file = abbreviated_file(*jpeg.get(), kept, writer.finish());
  const J_COLOR_SPACE colours = jpeg->jpeg_color_space;
  jpeg_abort_decompress(jpeg.get());
  jpeg_mem_src(jpeg.get(), file.data(), file.size());
  jpeg_read_header(jpeg.get(), TRUE);
  jpeg->jpeg_color_space = colours;
  return kept;
}

}  // namespace stoker::image
