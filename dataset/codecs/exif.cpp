#include <stoker/dataset/codecs/decoder.h>

#include <libexif/exif-data.h>

#include <string>

namespace stoker::image {

int exif_orientation(Bytes exif) {
  constexpr std::string_view prefix("Exif\0\0", 6);
  std::string block(as_text(exif));
  if (!block.starts_with(prefix)) block.insert(0, prefix);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()),
                      block.size());
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
    return exif_get_short(entry->data, order);
  }
  if (entry->format != EXIF_FORMAT_LONG || entry->size < 4) return 1;
  return static_cast<int>(exif_get_long(entry->data, order));
}

}  // namespace stoker::image
