#include <stoker/dataset/formats/array_source.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>

#include <set>

namespace stoker {
namespace {

/// An array's name without its split, as in x_train or train.images.
struct ArrayName {
  std::string field;
  std::string split;

  static ArrayName of(const std::string& name) {
    constexpr const char* marks = "_-./ ";
    for (std::size_t start = 0, end = 0; start < name.size(); start = end + 1) {
      end = std::min(name.find_first_of(marks, start), name.size());
      const std::string split = split_named(lower_case(name.substr(start, end - start)));
      if (split.empty()) continue;
      const std::string rest = start == 0 ? name.substr(std::min(end + 1, name.size()))
                                          : name.substr(0, start - 1) + name.substr(end);
      return {rest.empty() ? "array" : rest, split};
    }
    return {name, ""};
  }
};

/// Several, or none: one name such as test_score is no split.
std::vector<std::string> splits_among(const std::vector<StoredArray>& arrays) {
  std::set<std::string> splits;
  for (const auto& array : arrays) splits.insert(ArrayName::of(array.name).split);
  splits.erase("");
  return splits.size() > 1 ? std::vector(splits.begin(), splits.end()) : std::vector<std::string>();
}

/// Arrays of one name are one field.
Dataset from_arrays(const std::vector<std::vector<StoredArray>>& files, const Opening& opening) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<StoredArray>> fields;
  std::vector<OfferedColumn> offered;
  for (const auto& arrays : files) {
    for (StoredArray array : arrays) {
      const auto [field, split] =
          opening.inner_split.empty() ? ArrayName{array.name} : ArrayName::of(array.name);
      if (!split.empty() && split != opening.inner_split) continue;
      const auto [place, is_new] = places.emplace(array.name = field, fields.size());
      if (is_new) offered.push_back({field, "", split != opening.inner_split});
      if (is_new) fields.emplace_back();
      const int rank = array.shape.rank();
      const std::string unheld = !array.type.unheld.empty() ? array.type.unheld
                                 : rank == 0                ? "a single value"
                                 : rank > 1 && is_string(array.type.content)
                                     ? "strings along several axes"
                                     : "";
      if (!unheld.empty()) offered[place->second].unheld = unheld;
      fields[place->second].push_back(std::move(array));
    }
  }
  std::vector<std::vector<StoredArray>> chosen;
  for (const auto number : choose_columns(offered, opening))
    chosen.push_back(std::move(fields[number]));
  return array_dataset(std::move(chosen), opening.name());
}

template <class Read>
Dataset open_each_array_file(const Opening& opening, const Read& read) {
  const auto blobs = opening.files.open_all();
  std::vector<std::vector<StoredArray>> files(blobs.size());
  opening.files.for_each([&](std::int64_t i) { files[i] = read(blobs[i], i); });
  return from_arrays(files, opening);
}

/// That of a file among several: x_train.npy is `x`, and part-003.npy is a part of `part`.
std::string field_for_file(const std::string& location) {
  std::string stem = std::filesystem::path(unpacked_name(file_name_of(location))).stem();
  stem = ArrayName::of(stem).field;
  if (const auto of = stem.find("-of-"); of != std::string::npos) stem.erase(of);
  std::erase_if(stem, [](char c) { return c >= '0' && c <= '9'; });
  stem.erase(stem.find_last_not_of("_-. ") + 1).erase(0, stem.find_first_not_of("_-. "));
  return stem.empty() ? "array" : stem;
}

}  // namespace

Dataset open_npy(const Opening& opening) {
  const FileList& files = opening.files;
  const auto folder_of = [&](std::int64_t i) {
    return files.paths[i].substr(0, files.paths[i].rfind('/') + 1);
  };
  if (!files.root.empty() && folder_of(0) != folder_of(files.size() - 1)) {
    fail(
        "{} and {} are in different folders, which may be classes or fields; to join the files' "
        "rows, give a pattern such as '*/*.npy'",
        files[0], files[files.size() - 1]);
  }
  std::set<std::string> names;
  for (std::int64_t i = 0; i < files.size(); ++i) names.insert(field_for_file(files.location(i)));
  return open_each_array_file(opening, [&](const BlobPtr& blob, std::int64_t i) {
    auto arrays = npy_arrays(blob, names.size() > 1 ? field_for_file(files.location(i)) : "");
    if (arrays.size() == 1 && arrays[0].name.empty()) arrays[0].name = "array";
    return arrays;
  });
}

Dataset open_npz(const Opening& opening) {
  const auto wants = [&](const std::string& name) {
    const std::string split = ArrayName::of(name).split;
    return opening.inner_split.empty() || split.empty() || split == opening.inner_split;
  };
  return open_each_array_file(opening, [&](const BlobPtr& blob, auto) {
    return npz_arrays(blob, *opening.files.storage, wants);
  });
}

Dataset open_safetensors(const Opening& opening) {
  return open_each_array_file(opening,
                              [](const BlobPtr& blob, auto) { return safetensors_arrays(blob); });
}

std::vector<std::string> npz_splits(const Opening& opening) {
  Storage& storage = *opening.files.storage;
  return splits_among(npz_arrays(storage.unpacked(opening.files.open(0)), storage,
                                 [](const auto&) { return false; }));
}

std::vector<std::string> safetensors_splits(const Opening& opening) {
  return splits_among(safetensors_arrays(opening.files.storage->unpacked(opening.files.open(0))));
}

}  // namespace stoker
