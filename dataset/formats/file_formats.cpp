#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/file_formats.h>
#include <stoker/dataset/formats/folder_scan.h>
#include <stoker/dataset/formats/opening.h>
#include <stoker/dataset/formats/shard_names.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/dataset/storage/listing.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/tables/roles.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <set>

namespace stoker {
namespace {

struct FileFormat {
  /// What its files are to the data.
  enum class FileUse : std::uint8_t { Shards, Tables, Samples };

  std::string_view name;
  FileUse files;
  std::string_view extensions;  // Each between spaces.
  std::string_view start;       // Of a file, if it has a fixed one.
  Dataset (*open)(const Opening&);
  std::vector<std::string> (*inner_splits)(const Opening&) = nullptr;
};

using FileUse = FileFormat::FileUse;

/// Where a folder has as many files of two, the first is taken.
constexpr std::array<FileFormat, 13> file_formats{{
    {"webdataset", FileUse::Shards, " tar ", "", open_webdataset},
    {"parquet", FileUse::Shards, " parquet parq pq ", "PAR1", open_parquet},
    {"arrow", FileUse::Shards, " arrow arrows feather ipc ", "ARROW1", open_arrow},
    {"tfrecord", FileUse::Shards, " tfrecord tfrecords tfrec ", "", open_tfrecord},
    {"npy", FileUse::Tables, " npy ", "\x93NUMPY", open_npy},
    {"npz", FileUse::Tables, " npz ", "", open_npz, npz_splits},
    {"safetensors", FileUse::Tables, " safetensors ", "", open_safetensors, safetensors_splits},
    {"sqlite", FileUse::Tables, " sqlite sqlite3 ", "SQLite format 3", open_sqlite, sqlite_splits},
    {"jsonl", FileUse::Tables, " jsonl ndjson ", "", open_json_lines},
    {"csv", FileUse::Tables, " csv tsv tab psv ", "", open_csv},
    {"texts", FileUse::Samples, " txt ", "", open_texts},
    {"classes", FileUse::Samples, "", "", open_image_set},
    {"tokens", FileUse::Shards, "", "", open_tokens},
}};

const FileFormat* format_named(std::string_view name) {
  const auto* found =
      std::ranges::find(file_formats, name == "images" ? "classes" : name, &FileFormat::name);
  return found != file_formats.end() ? found : nullptr;
}

std::string plain_name(std::string_view path) {
  return unpacked_name(lower_case(file_name_of(path)));
}

/// Null if the name does not tell.
const FileFormat* format_by_name(std::string_view path) {
  const std::string name = plain_name(path);
  const std::string_view extension = extension_of(name);
  if (image::is_image_extension(extension)) return format_named("classes");
  // Hugging Face leaves the results of `map` beside a saved dataset.
  if (name.starts_with("cache-") && extension == "arrow") return nullptr;
  const std::string word = std::format(" {} ", extension);
  const auto* found = std::ranges::find_if(file_formats, [&](const auto& format) {
    return format.extensions.find(word) != std::string_view::npos;
  });
  if (found != file_formats.end()) return found;
  return name.contains("tfrecord-") ? format_named("tfrecord") : nullptr;
}

const FileFormat* format_by_content(const BlobPtr& blob) {
  constexpr std::size_t tar_mark = 257;
  const std::string head = unpacked_head(blob, 512);
  if (looks_like_tfrecord(head)) return format_named("tfrecord");
  if (head.size() == 512 && head.substr(tar_mark).starts_with("ustar"))
    return format_named("webdataset");
  const auto* found = std::ranges::find_if(file_formats, [&](const auto& format) {
    return !format.start.empty() && head.starts_with(format.start);
  });
  return found != file_formats.end() ? found : nullptr;
}

/// Hugging Face's name for a table of the images beside it.
bool is_metadata(std::string_view path) {
  const FileFormat* format = format_by_name(path);
  return plain_name(path).starts_with("metadata.") && format != nullptr &&
         (format->name == "csv" || format->name == "jsonl" || format->name == "parquet");
}

/// Counts a folder's files, to tell its data from what lies beside that.
class Census {
 public:
  void add(std::string_view path) {
    if (const FileFormat* format = format_by_name(path)) ++counts_[format];
  }
  std::int64_t images() const { return count_of(format_named("classes")); }

  const FileFormat* likeliest() const {
    constexpr std::int64_t most_previews = 100;
    const FileFormat* best = nullptr;
    for (const auto& [format, count] : counts_) {
      // Images often come with a file of annotations each, and shards with a picture or two.
      const bool wins = format->files == FileUse::Shards && format->name != "webdataset"
                            ? images() < most_previews
                            : count > 10 * images();
      if (wins && format->name == "webdataset") return format;
      if (wins && (best == nullptr || count > count_of(best))) best = format;
    }
    return best == nullptr && images() > 0 ? format_named("classes") : best;
  }

 private:
  std::int64_t count_of(const FileFormat* format) const {
    return counts_.contains(format) ? counts_.at(format) : 0;
  }

  std::map<const FileFormat*, std::int64_t> counts_;
};

/// Leaves only the files that are in the format.
const FileFormat* choose_in_folder(FileList& files, const FileFormat* format) {
  constexpr std::int64_t most_opened = 10'000;
  Census census;
  for (std::int64_t i = 0; i < files.size(); ++i) census.add(files.paths[i]);
  if (FileList tables = files.where(is_metadata);
      format == nullptr && census.images() > 0 && tables.size() > 0) {
    files = std::move(tables);
    return format_by_name(files.paths[0]);
  }
  const bool is_given = format != nullptr;
  if (!is_given) format = census.likeliest();
  const auto is_tokens = [](std::string_view path) { return plain_name(path).ends_with(".bin"); };
  FileList named = files.where([&](auto path) {
    return format != nullptr &&
           (format->name == "tokens" ? is_tokens(path) : format_by_name(path) == format);
  });
  // Text that is in no class folder is as likely a note, or one corpus to be cut into windows.
  const bool is_loose_text =
      !is_given && format == format_named("texts") && !named.paths.characters().contains('/');
  if (named.size() > 0 && !is_loose_text) files = std::move(named);
  if (!is_loose_text && format != nullptr) return format;

  if (files.size() > most_opened) return nullptr;
  std::vector<const FileFormat*> found(files.size());
  files.for_each([&](std::int64_t i) {
    if (const auto blob = files.storage->open_if_there(files.location(i)))
      found[i] = format_by_content(blob);
  });
  const auto first = std::ranges::find_if(found, std::identity());
  if (first == found.end()) return nullptr;
  files = files.where([&, i = 0](auto) mutable { return found[i++] == *first; });
  return *first;
}

/// A pattern such as data/* also matches notes and indices, which are then left out.
const FileFormat* choose_among_named(FileList& files, const OpenOptions& options) {
  Census census;
  for (std::int64_t i = 0; i < files.size(); ++i) census.add(files.paths[i]);
  const FileFormat* format = census.likeliest();
  if (format == nullptr)
    return plain_name(files.paths[0]).ends_with(".json") ? format_named("jsonl")
                                                         : format_by_content(files.open(0));
  FileList alike = files.where([&](auto path) { return format_by_name(path) == format; });
  if (alike.size() < files.size()) {
    options.tell(std::format("Left out the files that are not {} as {} is: {}", format->name,
                             alike[0], files.size() - alike.size()));
  }
  files = std::move(alike);
  return files.size() == 1 && format->name == "texts" ? format_named("tokens") : format;
}

/// Throws if they may well be part of the training data.
void leave_out_unsplit(const FileList& files, const FileFormat& format,
                       const OpenOptions& options) {
  // Hugging Face gives a further split a folder, or a name such as extra-00000-of-00001.
  const auto is_named_split = [](std::string_view path) {
    return path.contains('/') || path.contains("-of-");
  };
  if (format.files == FileUse::Shards && files.where(is_named_split).size() < files.size()) {
    fail("{} is in no split, beside shards that are; move it, or give the shards to read",
         files[0]);
  }
  options.tell(std::format("Left out the files that are in no split: {}, such as {}", files.size(),
                           files[0]));
}

/// Data files have their split anywhere in their paths, and samples have it as their top folder.
std::map<std::string, FileList> part_by_split(const FileList& files, const FileFormat& format,
                                              const OpenOptions& options) {
  const auto top_of = [](std::string_view path) {
    return std::string(path.substr(0, path.find('/') + 1));
  };
  // With no training split, blood_test.csv is no test split.
  const bool has_training =
      files.where([](auto path) { return split_within(path) == "train"; }).size() > 0;
  const auto split_of = [&](std::string_view path) {
    if (format.files == FileUse::Samples) return split_within(top_of(path));
    const std::string name = file_name_of(path);
    return split_within(has_training ? std::string(path)
                                     : top_of(path) + name.substr(0, name.find_first_of("-_.")));
  };
  std::set<std::string> splits;
  std::set<std::string> other_tops;
  bool has_flat_split = false;
  for (std::int64_t i = 0; i < files.size(); ++i) {
    const auto& split = *splits.insert(split_of(files.paths[i])).first;
    if (split.empty() && !top_of(files.paths[i]).empty()) other_tops.insert(top_of(files.paths[i]));
    has_flat_split |= !split.empty() && std::ranges::count(files.paths[i], '/') == 1;
  }
  // Beside "bus" and "tram", a folder "train" is a class.
  const bool are_classes = format.files == FileUse::Samples && !other_tops.empty() &&
                           (has_flat_split || std::ssize(other_tops) > most_strays);
  if (are_classes || files.size() == 1) return {{"", files}};
  std::map<std::string, FileList> parts;
  for (const auto& split : splits)
    parts[split] = files.where([&](auto path) { return split_of(path) == split; });
  if (parts.contains("") && parts.contains("train")) {
    leave_out_unsplit(parts[""], format, options);
    parts.erase("");
  }
  const FileList& first = parts.contains("train") ? parts["train"] : parts.begin()->second;
  if (format.files != FileUse::Samples &&
      top_of(first.paths[0]) != top_of(first.paths[first.size() - 1])) {
    options.tell(std::format(
        "Files in several folders are joined, from {} to {}; to read one folder, give that",
        first[0], first[first.size() - 1]));
  }
  return parts;
}

Splits splits_for(const FileFormat& format, const std::map<std::string, FileList>& parts,
                  const OpenOptions& options) {
  std::map<std::string, Opening> openings;
  for (const auto& [split, files] : parts) openings.emplace(split, Opening{files, options});
  if (parts.size() == 1 && parts.contains("") && format.inner_splits != nullptr) {
    for (const auto& split : format.inner_splits(openings.at("")))
      openings.emplace(split, Opening{parts.at(""), options, split});
    if (openings.size() > 1) openings.erase("");
  }
  const auto load = [&format](const Opening& opening) {
    return with_roles(format.open(opening), opening);
  };
  Splits splits;
  for (auto& [split, opening] : openings) {
    if (split != "train" && openings.contains("train")) {
      opening.training_classes = [load, training = openings.at("train")] {
        return load(training).classes();
      };
    }
    splits[split] = std::bind_front(load, opening);
  }
  return splits;
}

}  // namespace

std::vector<std::string> file_format_names() {
  std::vector<std::string> names(file_formats.size());
  std::ranges::transform(file_formats, names.begin(),
                         [](const FileFormat& format) { return std::string(format.name); });
  return names;
}

bool is_image_folder(const std::filesystem::path& folder) {
  for (const char* place : {"", "train"}) {
    for (const char* name : {"metadata.csv", "metadata.jsonl", "metadata.parquet"}) {
      if (exists(folder / place / name)) return false;
    }
  }
  Census census;
  find_file(folder, [&](std::string_view name) {
    census.add(name);
    return census.images() >= 1000 && census.likeliest() == format_named("classes");
  });
  return census.likeliest() == format_named("classes");
}

FoundData find_in_files(const std::string& location, const OpenOptions& options) {
  const FileFormat* format = format_named(options.format);
  if (format == nullptr && !options.format.empty()) return {};
  const auto storage = std::make_shared<Storage>(options.disk_cache);
  Listing listing{Listing::Kind::Pattern, shards_of_set(location, storage)};
  if (listing.files.size() == 0) listing = list_files(location, storage);
  FileList& files = listing.files;
  if (files.size() == 0) return {};
  if (listing.kind == Listing::Kind::Folder) {
    format = choose_in_folder(files, format);
  } else if (format == nullptr) {
    format = choose_among_named(files, options);
  }
  if (format == nullptr) return {};
  const auto parts = listing.kind == Listing::Kind::Folder
                         ? part_by_split(files, *format, options)
                         : std::map<std::string, FileList>{{"", files}};
  return {options.format == "images" ? "images" : format->name, splits_for(*format, parts, options),
          parts};
}

}  // namespace stoker
