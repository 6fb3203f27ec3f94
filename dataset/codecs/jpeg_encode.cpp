#include <stoker/dataset/codecs/encode.h>
#include <stoker/dataset/codecs/libjpeg.h>

#include <algorithm>

namespace stoker::image {
namespace {

/// In MCUs. Shorter stretches waste less beside a crop, and each costs about four bytes.
constexpr int restart_interval = 4;

/// A compressor that writes into a string.
class JpegWriter : jpeg_destination_mgr {
 public:
  JpegWriter() : jpeg_destination_mgr{}, owner_(&info_, jpeg_destroy_compress) {
    info_.err = throwing(errors_);
    jpeg_create_compress(&info_);
    init_destination = [](j_compress_ptr info) { grow(info); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr /*info*/) {};
    info_.dest = this;
  }

  jpeg_compress_struct* get() { return &info_; }
  jpeg_compress_struct* operator->() { return &info_; }

  void make_quick_to_crop() {
    info_.optimize_coding = TRUE;
    info_.restart_interval = restart_interval;
  }

  std::string finish() {
    jpeg_finish_compress(&info_);
    file_.resize(file_.size() - free_in_buffer);
    return std::move(file_);
  }

 private:
  static boolean grow(j_compress_ptr info) {
    auto& writer = *static_cast<JpegWriter*>(info->dest);
    const auto full = writer.file_.size();
    writer.free_in_buffer = std::max<std::size_t>(full, 1 << 14);
    writer.file_.resize(full + writer.free_in_buffer);
    writer.next_output_byte = reinterpret_cast<JOCTET*>(&writer.file_[full]);
    return TRUE;
  }

  jpeg_error_mgr errors_{};
  jpeg_compress_struct info_{};
  std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner_;
  std::string file_;
};

}  // namespace

std::string recode_jpeg(std::span<const std::byte> file) {
  // APP0 and APP14 give the colour space, and libjpeg writes them itself.
  JpegReader reader(as_octets(file), 1, 13);
  jvirt_barray_ptr* coefficients = jpeg_read_coefficients(reader.get());
  JpegWriter writer;
  jpeg_copy_critical_parameters(reader.get(), writer.get());
  writer.make_quick_to_crop();
  jpeg_write_coefficients(writer.get(), coefficients);
  for (const auto* marker = reader->marker_list; marker != nullptr; marker = marker->next) {
    // An MPO file's index would point to further pictures, which are not copied.
    if (as_text({marker->data, marker->data_length}).starts_with("MPF")) continue;
    jpeg_write_marker(writer.get(), marker->marker, marker->data, marker->data_length);
  }
  return writer.finish();
}

std::string encode_jpeg(const Pixels& pixels, int quality) {
  JpegWriter writer;
  writer->image_width = pixels.width;
  writer->image_height = pixels.height;
  writer->input_components = pixels.channels;
  writer->in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(writer.get());
  jpeg_set_quality(writer.get(), quality, TRUE);
  writer.make_quick_to_crop();
  jpeg_start_compress(writer.get(), TRUE);
  for (int y = 0; y < pixels.height; ++y) {
    JSAMPROW row = pixels.at(0, y);
    jpeg_write_scanlines(writer.get(), &row, 1);
  }
  return writer.finish();
}

}  // namespace stoker::image
