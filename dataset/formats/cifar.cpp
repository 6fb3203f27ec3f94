#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/names.h>
#include <stoker/dataset/internal/archive_reader.h>
#include <stoker/dataset/internal/bundle.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <algorithm>
#include <cstring>
#include <format>
#include <utility>

namespace stoker {
namespace {

namespace fs = std::filesystem;

using Files = std::map<std::string, std::string>;

constexpr std::int64_t image_bytes = std::int64_t{3} * 32 * 32;

/// CIFAR-10 has one label byte before each image. CIFAR-100 has a coarse and then a fine one.
struct Edition {
  std::int64_t label_bytes;
  const char* class_file;
};

constexpr Edition cifar10{1, "batches.meta.txt"};
constexpr Edition cifar100{2, "fine_label_names.txt"};

std::string split_of(const std::string& name) {
  if (name == "train.bin" || (name.starts_with("data_batch_") && name.ends_with(".bin"))) {
    return "train";
  }
  return name == "test.bin" || name == "test_batch.bin" ? "test" : "";
}

bool is_class_file(const std::string& name) {
  return name == cifar10.class_file || name == cifar100.class_file;
}

/// The size tells, unless it is a multiple of both record sizes or of neither; then the name does.
Edition edition_of(const std::string& name, const std::string& content) {
  const auto fits = [&](const Edition& e) {
    return std::ssize(content) % (e.label_bytes + image_bytes) == 0;
  };
  if (name.contains("_batch")) return cifar10;
  if (fits(cifar10) != fits(cifar100)) return fits(cifar10) ? cifar10 : cifar100;
  return split_of(name).empty() ? cifar10 : cifar100;
}

std::vector<std::string> parse_classes(std::string text) {
  auto names = split_trimmed(with_plain_line_ends(without_byte_order_mark(std::move(text))), '\n');
  std::erase(names, "");
  return names;
}

/// Joins the .bin files among `files`, freeing each as it goes. `origin` is what holds them.
Dataset assemble(Files files, const fs::path& origin) {
  Files class_files;
  for (const auto* name : {cifar10.class_file, cifar100.class_file}) {
    class_files.insert(files.extract(name));
  }
  const Edition edition = edition_of(files.begin()->first, files.begin()->second);
  const auto record = edition.label_bytes + image_bytes;
  std::int64_t total = 0;
  for (const auto& [name, content] : files) {
    if (content.empty() || std::ssize(content) % record != 0) {
      fail(
          "{} is cut short or is not CIFAR: {} bytes are no whole number of {}-byte records; if it "
          "holds tokens, give --token-type",
          origin / name, content.size(), record);
    }
    total += std::ssize(content) / record;
  }
  const Tensor images = empty({total, 3, 32, 32}, DType::UInt8);
  std::vector<std::uint8_t> labels;
  std::byte* next = images.bytes().data();
  for (auto& [name, content] : files) {
    for (auto at = edition.label_bytes; at < std::ssize(content); at += record) {
      labels.push_back(content[at - 1]);
      std::memcpy(std::exchange(next, next + image_bytes), &content[at], image_bytes);
    }
    std::string().swap(content);
  }
  return labelled_images(images, Tensor::from(labels),
                         parse_classes(class_files[edition.class_file]), origin);
}

/// Training on part of the data must not pass for training on all of it.
void require_all_batches(const Files& files, const fs::path& origin) {
  constexpr std::size_t published_bytes = 10'000 * (1 + image_bytes);
  std::int64_t count = 0;
  bool is_published = false;
  for (const auto& [name, content] : files) {
    if (!name.starts_with("data_batch_")) continue;
    ++count;
    is_published |= content.size() == published_bytes;
  }
  for (std::int64_t i = 1; i <= std::max<std::int64_t>(count, is_published ? 5 : 0); ++i) {
    const auto name = std::format("data_batch_{}.bin", i);
    if (!files.contains(name)) fail("{} is missing", origin / name);
    if (is_published && i <= 5 && files.at(name).size() < published_bytes) {
      fail("{} is cut short: it has fewer than 10,000 records", origin / name);
    }
  }
}

Dataset load_split(const fs::path& path, const std::string& split) {
  Files files = read_bundle(path, [&](const std::string& name) {
    return split_of(name) == split || is_class_file(name);
  });
  if (std::ranges::all_of(files, [](const auto& file) { return is_class_file(file.first); })) {
    fail("{} holds no CIFAR .bin file for the split '{}'; take the binary version, not Python's",
         path, split);
  }
  require_all_batches(files, path);
  return assemble(std::move(files), path);
}

Dataset load_file(const fs::path& path) {
  Files files = read_bundle(absolute(path).parent_path(), is_class_file);
  if (is_class_file(path.filename())) fail("{} names the classes; give its folder", path);
  files[path.filename()] = read_file(path);
  return assemble(std::move(files), path.parent_path());
}

bool is_archive(const std::string& name) {
  return name.ends_with(".tar.gz") || name.ends_with(".tgz") || name.ends_with(".tar");
}

/// As shards that were converted from CIFAR do.
bool starts_with_an_image(const fs::path& archive) {
  ArchiveReader tar(file_blob(archive));
  for (int i = 0; i < 4; ++i) {
    const auto member = tar.next();
    if (!member || member->name.ends_with(".bin")) break;
    if (image::is_image_extension(extension_of(member->name))) return true;
  }
  return false;
}

}  // namespace

Splits find_cifar(const fs::path& path, const OpenOptions& options) {
  const bool insist = !options.format.empty();
  Splits splits;
  const std::string name = path.filename();
  if (is_directory(path)) {
    for (const auto& entry : fs::directory_iterator(path)) {
      const auto split = split_of(entry.path().filename());
      if (!split.empty()) splits[split] = [=] { return load_split(path, split); };
    }
    if (splits.empty() && exists(path / "data_batch_1")) {
      fail("{} holds CIFAR as Python pickles; take the binary version, or the name cifar10", path);
    }
    // The published archives, and the folders that they unpack to.
    for (const char* inner : {"cifar-10-batches-bin", "cifar-100-binary", "cifar-10-binary.tar.gz",
                              "cifar-100-binary.tar.gz", "cifar-10-batches-py"}) {
      if (splits.empty() && exists(path / inner)) splits = find_cifar(path / inner, options);
    }
  } else if (is_archive(name) &&
             (insist || (name.contains("cifar") && !starts_with_an_image(path)))) {
    for (const char* split : {"train", "test"}) {
      splits[split] = [=] { return load_split(path, split); };
    }
  } else if (insist || path.extension() == ".bin") {
    splits[""] = [=] { return load_file(path); };
  }
  return splits;
}

}  // namespace stoker
