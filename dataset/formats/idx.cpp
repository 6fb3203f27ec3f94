#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <endian.h>

#include <algorithm>
#include <array>
#include <optional>

namespace stoker {
namespace {

namespace fs = std::filesystem;

/// The type and rank in an IDX file's first four bytes, if that is what they are.
std::optional<std::pair<DType, int>> read_magic(InputFile& file) {
  static const std::map<int, DType> types{{0x08, DType::UInt8},   {0x09, DType::Int8},
                                          {0x0b, DType::Int16},   {0x0c, DType::Int32},
                                          {0x0d, DType::Float32}, {0x0e, DType::Float64}};
  std::array<std::uint8_t, 4> magic{};
  if (file.read(std::as_writable_bytes(std::span(magic))) != 4 || magic[0] != 0 || magic[1] != 0 ||
      !types.contains(magic[2]) || magic[3] == 0 || magic[3] >= max_rank) {
    return std::nullopt;
  }
  return std::pair{types.at(magic[2]), magic[3]};
}

Tensor read_idx(const fs::path& path) {
  InputFile file(path);
  const auto magic = read_magic(file);
  if (!magic) fail("{} is not an IDX file: it does not start as one", path);
  Shape shape;
  for (int axis = 0; axis < magic->second; ++axis) {
    std::uint32_t size = 0;
    if (file.read(std::as_writable_bytes(std::span(&size, 1))) != 4) {
      fail("{} is cut short: it ends inside its header", path);
    }
    shape.push_back(be32toh(size));
  }
  Tensor values;
  try {
    values = empty(shape, magic->first);
  } catch (const Error& error) {
    fail("{} claims the shape {}: {}", path, shape, error.what());
  }
  const auto bytes = values.bytes();
  if (const auto count = file.read(bytes); count != std::ssize(bytes)) {
    fail("{} is cut short: its shape {} takes {} bytes, and it has {}", path, shape, bytes.size(),
         count);
  }
  if (std::byte extra{}; file.read({&extra, 1}) != 0) {
    fail("{} has more data than its shape {} takes", path, shape);
  }
  const auto width = size_of(values.dtype());
  for (auto at = bytes.begin(); width > 1 && at != bytes.end(); at += width) {
    std::reverse(at, at + width);
  }
  return values;
}

/// N x H x W and N x H x W x C become N x C x H x W.
Tensor channels_first(const Tensor& images) {
  if (images.rank() == 3) return images.unsqueeze(1);
  const bool is_last = images.rank() == 4 && images.size(3) <= 4 && images.size(1) > 4;
  return is_last ? images.permute({0, 3, 1, 2}) : images;
}

/// What a name such as "emnist-digits-train-images.idx3-ubyte.gz" says.
struct IdxName {
  std::string set;  // The words that an images file and its labels file share.
  std::string role;
  std::string split;
  bool marked = false;  // Whether it ends in "idx" or "ubyte", which a ".md5" beside it does not.

  explicit IdxName(const fs::path& path) {
    std::string name = path.filename();
    for (char& c : name) c = c == '.' || c == '_' ? '-' : static_cast<char>(std::tolower(c & 0xff));
    for (const auto& word : split_trimmed(name, '-')) {
      if (word == "images" || word == "labels") {
        role = word;
      } else if (word.starts_with("idx") || word == "ubyte") {
        marked = true;
      } else if (word != "gz") {
        set += word + ' ';
        if (split_named(word).empty()) {
          marked = false;
        } else {
          split = split_named(word);
        }
      }
    }
  }
};

/// In order of name, which puts a plain file before its gzipped twin.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view role) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder)) {
    const auto name = entry.path().filename();
    if (!name.string().starts_with('.') && IdxName(name).role == role && entry.is_regular_file()) {
      files.push_back(folder / name);
    }
  }
  std::ranges::sort(files);
  return files;
}

Dataset load(const fs::path& images_path, bool needs_labels) {
  const IdxName name(images_path);
  if (name.role == "labels") {
    fail("{} holds labels; give the images file or its folder", images_path);
  }
  const Tensor images = channels_first(read_idx(images_path));
  for (const auto& path : files_in(images_path.parent_path(), "labels")) {
    if (IdxName(path).set != name.set) continue;
    const Tensor labels = read_idx(path);
    if (labels.count() != labels.size(0) || is_floating(labels.dtype())) {
      fail("{} holds {} {}, and labels must be one integer a sample", path, labels.dtype(),
           labels.shape());
    }
    if (labels.size(0) != images.size(0)) {
      fail("{} has {} labels, but {} has {} images", path, labels.size(0), images_path,
           images.size(0));
    }
    return labelled_images(images, labels.flatten(), {}, path);
  }
  if (needs_labels) fail("{} has no labels file of the same name beside it", images_path);
  return from_tensors({{"image", images}});
}

/// The folder, its parts that are named after splits, and "raw", where torchvision keeps its files.
std::vector<fs::path> folders_to_search(const fs::path& root) {
  std::vector folders{root};
  for (const auto& entry : fs::directory_iterator(root)) {
    const std::string name = entry.path().filename();
    if ((name == "raw" || !split_named(name).empty()) && entry.is_directory()) {
      folders.push_back(entry.path());
    }
  }
  std::sort(folders.begin() + 1, folders.end());
  return folders;
}

/// For each split, its file of images or of labels.
std::map<std::string, fs::path> find_by_split(const fs::path& root, std::string_view role) {
  std::map<std::string, fs::path> found;
  for (const auto& folder : folders_to_search(root)) {
    const auto folder_split = folder == root ? "" : split_named(folder.filename().string());
    for (const auto& path : files_in(folder, role)) {
      const IdxName name(path);
      if (!name.marked) continue;
      const auto& first =
          found.try_emplace(folder_split.empty() ? name.split : folder_split, path).first->second;
      if (IdxName(first).set != name.set) {
        fail("{} and {} are different sets of {}; give one images file", first, path, role);
      }
    }
  }
  return found;
}

Splits find_in_folder(const fs::path& root) {
  const auto images = find_by_split(root, "images");
  const auto labels = find_by_split(root, "labels");
  Splits splits;
  for (const auto& [split, path] : labels) {
    splits[split] = [file = path]() -> Dataset { fail("{} has no images file beside it", file); };
  }
  for (const auto& [split, path] : images) {
    splits[split] = [file = path, has_labels = !labels.empty()] { return load(file, has_labels); };
  }
  return splits;
}

}  // namespace

Splits find_idx(const fs::path& path, const OpenOptions& options) {
  const bool insist = !options.format.empty();
  if (is_directory(path)) return find_in_folder(path);
  // A CIFAR record of class 0 can start with the same four bytes.
  if (!insist && !IdxName(path).marked) {
    InputFile file(path);
    if (path.extension() == ".bin" || !read_magic(file)) return {};
  }
  return {{"", [path] { return load(path, false); }}};
}

}  // namespace stoker
