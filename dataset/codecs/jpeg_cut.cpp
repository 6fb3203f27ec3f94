#include <stoker/dataset/codecs/jpeg_codes.h>
#include <stoker/dataset/codecs/jpeg_cut.h>
#include <stoker/dataset/codecs/jpeg_scan.h>

#include <algorithm>

namespace stoker::image {
namespace {

/// Of each MCU, in scratch; none unless the file is one Huffman-coded scan. It completes the
/// tables, which changes none of the codes that they had.
std::span<const Scan::Block> list_blocks(jpeg_decompress_struct& jpeg) {
  if (jpeg.progressive_mode != FALSE || jpeg.arith_code != FALSE ||
      jpeg.comps_in_scan != jpeg.num_components || jpeg.Ss != 0 || jpeg.data_precision != 8) {
    return {};
  }
  auto* const blocks = Scratch::take<Scan::Block>(D_MAX_BLOCKS_IN_MCU);
  int count = 0;
  for (int i = 0; i < jpeg.comps_in_scan; ++i) {
    const jpeg_component_info& component = *jpeg.cur_comp_info[i];
    if (std::max(component.dc_tbl_no, component.ac_tbl_no) >= NUM_HUFF_TBLS) return {};
    JHUFF_TBL* dc = jpeg.dc_huff_tbl_ptrs[component.dc_tbl_no];
    const JHUFF_TBL* ac = jpeg.ac_huff_tbl_ptrs[component.ac_tbl_no];
    const int own = jpeg.num_components > 1 ? component.h_samp_factor * component.v_samp_factor : 1;
    if (dc == nullptr || ac == nullptr || count + own > D_MAX_BLOCKS_IN_MCU ||
        !DcCodes::complete(*dc)) {
      return {};
    }
    std::fill_n(blocks + count, own, Scan::Block{i, dc, ac});
    count += own;
  }
  return {blocks, blocks + count};
}

/// Puts markers around the scan. There are no tables: libjpeg keeps those that it has read.
Bytes abbreviated_file(const jpeg_decompress_struct& jpeg, Rect size,
                       std::span<std::uint8_t> scan) {
  const int count = jpeg.num_components;
  const int frame_length = 8 + 3 * count;
  const int scan_length = 6 + 2 * count;
  std::uint8_t* const begin = scan.data() - (12 + frame_length + scan_length);
  std::uint8_t* next = begin;
  const auto put = [&](auto... bytes) { ((*next++ = static_cast<std::uint8_t>(bytes)), ...); };
  put(0xff, 0xd8, 0xff, 0xdd, 0, 4, jpeg.restart_interval >> 8, jpeg.restart_interval);
  put(0xff, 0xc1, 0, frame_length, 8, size.height >> 8, size.height, size.width >> 8, size.width,
      count);
  for (const auto& c : std::span(jpeg.comp_info, count)) {
    put(c.component_id, c.h_samp_factor << 4 | c.v_samp_factor, c.quant_tbl_no);
  }
  put(0xff, 0xda, 0, scan_length, count);
  for (const auto* c : std::span(jpeg.cur_comp_info, count)) {
    put(c->component_id, c->dc_tbl_no << 4 | c->ac_tbl_no);
  }
  put(0, DCTSIZE2 - 1, 0);
  next += scan.size();
  put(0xff, JPEG_EOI);
  // libjpeg takes its quick path only while it has 512 bytes left for each block of an MCU.
  return {begin, std::fill_n(next, SmallerScan::spare_bytes - 2, 0)};
}

}  // namespace

Rect cut_jpeg(JpegReader& jpeg, Rect region) {
  const Rect whole{0, 0, static_cast<int>(jpeg->image_width), static_cast<int>(jpeg->image_height)};
  const int mcu_width = DCTSIZE * (jpeg->num_components > 1 ? jpeg->max_h_samp_factor : 1);
  const int mcu_height = DCTSIZE * (jpeg->num_components > 1 ? jpeg->max_v_samp_factor : 1);
  const Scan scan{{jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer},
                  list_blocks(*jpeg.get()),
                  static_cast<int>(ceil_div(whole.width, mcu_width)),
                  static_cast<int>(ceil_div(whole.height, mcu_height)),
                  static_cast<int>(jpeg->restart_interval)};
  if (scan.blocks.empty()) return whole;
  Rect wanted{region.x / mcu_width, region.y / mcu_height};
  wanted.width = std::min<int>(ceil_div(region.right(), mcu_width), scan.across) - wanted.x;
  wanted.height = std::min<int>(ceil_div(region.bottom(), mcu_height), scan.down) - wanted.y;
  std::optional<SmallerScan> smaller;
  try {
    smaller = (scan.restart_interval > 0 ? cut_at_restarts : cut_by_stepping)(scan, wanted);
  } catch (const Error&) {
    return whole;  // libjpeg judges all damage, so that a crop fails only if the whole image would.
  }
  if (!smaller) return whole;

  Rect kept{smaller->mcus.x * mcu_width, smaller->mcus.y * mcu_height};
  kept.width = std::min(smaller->mcus.right() * mcu_width, whole.width) - kept.x;
  kept.height = std::min(smaller->mcus.bottom() * mcu_height, whole.height) - kept.y;
  const Bytes file = abbreviated_file(*jpeg.get(), kept, smaller->coded);
  const J_COLOR_SPACE colours = jpeg->jpeg_color_space;
  jpeg_abort_decompress(jpeg.get());
  jpeg_mem_src(jpeg.get(), file.data(), file.size());
  jpeg_read_header(jpeg.get(), TRUE);
  jpeg->jpeg_color_space = colours;
  return kept;
}

}  // namespace stoker::image
