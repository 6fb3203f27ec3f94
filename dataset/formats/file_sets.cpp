#include <stoker/dataset/formats/image_folder.h>
#include <stoker/dataset/formats/shard_labels.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/patience.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>

#include <format>

/// A file for each sample, in a folder for each class.
namespace stoker {
namespace {

class TextFiles final : public Source {
 public:
  TextFiles(Schema schema, FileList files, std::vector<std::int32_t> labels, std::string encoding)
      : Source(std::move(schema)),
        files_(std::move(files)),
        anchored_(files_.anchored()),
        labels_(std::move(labels)),
        encoding_(std::move(encoding)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    const Patience patience(stop);
    for (std::size_t row = 0; row < indices.size() && !stop.stop_requested(); ++row) {
      try {
        if (sink.wants(0)) sink.put_string(0, row, schema().fields[0], text_at(indices[row]));
      } catch (...) {
        rethrow_for_sample(indices[row], name(indices[row]));
      }
      const std::int64_t label = labels_.empty() ? 0 : labels_[indices[row]];
      if (!labels_.empty()) sink.put(1, row, reinterpret_cast<const std::byte*>(&label));
    }
  }

  std::string name(std::int64_t index) const override { return files_[index]; }
  std::string fingerprint() const override {
    Digest digest;
    for (std::int64_t i = 0; i < files_.size(); ++i) digest.add(file_name_of(files_.paths[i]));
    return digest.add_bytes(std::as_bytes(std::span(labels_))).text();
  }

 private:
  std::string text_at(std::int64_t index) const {
    std::string bytes = anchored_.read(index);
    if (is_compressed(bytes)) bytes = unpacked_content(std::move(bytes), "it");
    return with_plain_line_ends(decoded_text(std::move(bytes), encoding_, "it"));
  }

  FileList files_;
  FileList anchored_;
  std::vector<std::int32_t> labels_;
  std::string encoding_;
};

/// Without the notes or previews that lie beside the folders of classes.
FileList without_strays(const Opening& opening) {
  const FileList& files = opening.files;
  const auto depth = [](std::string_view path) { return std::ranges::count(path, '/'); };
  std::map<std::int64_t, std::int64_t> counts;
  for (std::int64_t i = 0; i < files.size(); ++i) ++counts[depth(files.paths[i])];
  const auto [shallowest, strays] = *counts.begin();
  if (counts.size() == 1 || strays > std::max<std::int64_t>(files.size() / 100, most_strays) ||
      2 * strays >= files.size())
    return files;
  opening.options.tell(std::format("{}: left out the files that are in no class folder: {}",
                                   files.root.string(), strays));
  return files.where(
      [&, least = shallowest](std::string_view path) { return depth(path) > least; });
}

}  // namespace

Dataset open_texts(const Opening& opening) {
  FileList files = without_strays(opening);
  Labels labels = labels_from_folders({&files.paths}, opening);
  Schema schema{files.size(), {Field::string("text")}, std::move(labels.classes)};
  if (!labels.values.empty()) schema.fields.push_back({"label", DType::Int64, {}});
  return Dataset(std::make_shared<TextFiles>(std::move(schema), std::move(files),
                                             std::move(labels.values),
                                             opening.options.table.encoding));
}

Dataset open_image_set(const Opening& opening) {
  FileList files = opening.options.format == "images" ? opening.files : without_strays(opening);
  Labels labels =
      opening.options.format == "images" ? Labels() : labels_from_folders({&files.paths}, opening);
  return image_files(std::move(files), {}, std::move(labels.values), std::move(labels.classes));
}

}  // namespace stoker
