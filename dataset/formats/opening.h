#pragma once

#include <stoker/dataset/open.h>
#include <stoker/dataset/storage/storage.h>

namespace stoker {

/// The files of one split, and how to read them.
struct Opening {
  FileList files;
  OpenOptions options;
  std::string inner_split = {};  // For a file that holds several.
  /// The classes of the training split, if this is another one.
  std::function<std::vector<std::string>()> training_classes = {};

  bool has_other_fields = false;  // So that it is no error if no column is left.

  std::string name() const { return files.size() > 0 ? files[0] : "the table"; }
  /// Those that labels must be numbered by, or none if the data may choose.
  std::vector<std::string> known_classes() const {
    return options.classes.empty() && training_classes ? training_classes() : options.classes;
  }
};

// Each of these gives the columns that the options ask for, as they are stored.
Dataset open_csv(const Opening& opening);
Dataset open_json_lines(const Opening& opening);
Dataset open_parquet(const Opening& opening);
Dataset open_arrow(const Opening& opening);
Dataset open_sqlite(const Opening& opening);
Dataset open_npy(const Opening& opening);
Dataset open_npz(const Opening& opening);
Dataset open_safetensors(const Opening& opening);
Dataset open_tfrecord(const Opening& opening);
Dataset open_webdataset(const Opening& opening);
Dataset open_texts(const Opening& opening);
Dataset open_image_set(const Opening& opening);
Dataset open_tokens(const Opening& opening);

// The splits within the first file; none if it is in one piece.
std::vector<std::string> sqlite_splits(const Opening& opening);
std::vector<std::string> npz_splits(const Opening& opening);
std::vector<std::string> safetensors_splits(const Opening& opening);

/// Whether it starts with a record's length and that length's checksum.
bool looks_like_tfrecord(std::string_view head);

}  // namespace stoker
