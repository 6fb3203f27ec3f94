#include <stoker/dataset/codecs/libjpeg.h>
#include <stoker/device/internal/fail.h>

#include <jerror.h>

#include <array>

namespace stoker::image {
namespace {

/// Real progressive files have about ten scans, and each costs a pass over the whole image.
constexpr int most_scans = 500;

[[noreturn]] void throw_error(j_common_ptr info) {
  const int code = info->err->msg_code;
  if (code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (code == JWRN_JPEG_EOF) refuse_cut_short("JPEG");
  if (code == JERR_BAD_PRECISION) {
    fail("JPEG files of {} bits are not read; convert this one to a 16-bit PNG",
         info->err->msg_parm.i[0]);
  }
  std::array<char, JMSG_LENGTH_MAX> text{};
  info->err->format_message(info, text.data());
  if (info->is_decompressor == FALSE) fail("cannot encode a JPEG file: {}", text.data());
  refuse_damaged("JPEG", text.data());
}

void throw_if_pixels_are_lost(j_common_ptr info, int level) {
  const int code = info->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL) {
    throw_error(info);
  }
}

void count_scans(j_common_ptr info) {
  if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > most_scans) {
    fail("the JPEG file has more scans than the limit of {}", most_scans);
  }
}

}  // namespace

jpeg_error_mgr* throwing(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = throw_error;
  errors.emit_message = throw_if_pixels_are_lost;
  return &errors;
}

JpegReader::JpegReader(Bytes file, int first_kept, int last_kept)
    : owner_(&info_, jpeg_destroy_decompress) {
  info_.err = throwing(errors_);
  jpeg_create_decompress(&info_);
  progress_.progress_monitor = count_scans;
  info_.progress = &progress_;
  jpeg_mem_src(&info_, file.data(), file.size());
  for (int n = first_kept; n <= last_kept; ++n) jpeg_save_markers(&info_, JPEG_APP0 + n, 0xffff);
  jpeg_read_header(&info_, TRUE);
  check_size(info_.image_width, info_.image_height);
  // A crop may stop short of the cut, so the end marker is looked for now. Coded data never has it.
  const auto rest = as_text({info_.src->next_input_byte, info_.src->bytes_in_buffer});
  if (!rest.ends_with("\xff\xd9") && !rest.contains("\xff\xd9")) {
    refuse_cut_short("JPEG");
  }
}

}  // namespace stoker::image
