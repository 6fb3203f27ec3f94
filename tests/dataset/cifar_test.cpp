#include "fixtures.h"

#include <archive.h>
#include <archive_entry.h>

#include <map>

namespace stoker::test {
namespace {

using Files = std::map<std::string, std::string>;

/// A record for each label: its bytes, and then a red plane of 1, a green one of 2, a blue one
/// of 3.
std::string records(const std::vector<std::string>& labels) {
  std::string bytes;
  for (const auto& label : labels) {
    bytes += label + std::string(1024, 1) + std::string(1024, 2) + std::string(1024, 3);
  }
  return bytes;
}

Files cifar10() {
  return {{"data_batch_1.bin", records({{0}, {1}})},
          {"data_batch_2.bin", records({{2}})},
          {"test_batch.bin", records({{1}})},
          {"batches.meta.txt", "plane\ncar\nbird\n\n"}};
}

void write_archive(const std::filesystem::path& path, const Files& files) {
  archive* writer = archive_write_new();
  archive_write_add_filter_gzip(writer);
  archive_write_set_format_ustar(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_filename(writer, path.c_str());
  for (const auto& [name, content] : files) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, ("cifar-10-batches-bin/" + name).c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
}

void check_is_cifar10(const std::filesystem::path& path) {
  const Dataset train = open(path);
  CHECK(read_labels(train) == Integers{0, 1, 2});
  CHECK(train.classes() == std::vector<std::string>{"plane", "car", "bird"});
  const Tensor image = train.get(2)["image"];
  CHECK(image.shape() == Shape{3, 32, 32});
  CHECK(mean(image.to(DType::Float32), {1, 2}).to_vector() == Floats{1, 2, 3});
  CHECK(read_labels(open(path, {.split = "test"})) == Integers{1});
}

TEST_CASE("CIFAR-10 opens as a folder, its parent, a file and an archive") {
  const TemporaryFolder folder;
  for (const auto& [name, content] : cifar10())
    folder.write("cifar-10-batches-bin/" + name, content);
  const auto inner = folder.path() / "cifar-10-batches-bin";
  check_is_cifar10(inner);
  check_is_cifar10(folder.path());
  CHECK(open(inner / "data_batch_1.bin").size() == 2);
  folder.write("cifar-10-batches-bin/batches.meta.txt", "\xef\xbb\xbfplane \r\ncar\rbird");
  check_is_cifar10(inner);

  const TemporaryFolder cache;
  const auto archive = cache.path() / "cifar-10-binary.tar.gz";
  write_archive(archive, cifar10());
  check_is_cifar10(archive);
  check_is_cifar10(cache.path());
  std::filesystem::resize_file(archive, file_size(archive) / 2);
  CHECK_ERROR(open(archive), "cifar-10-binary.tar.gz is cut short");
  CHECK_ERROR(open(cache.path()), "cifar-10-binary.tar.gz is cut short");

  write_archive(archive, cifar10());
  auto bytes = content_of(archive);
  bytes[bytes.size() - 6] ^= 1;  // In its checksum.
  cache.write(archive.filename(), bytes);
  CHECK_ERROR(open(cache.path()), "cifar-10-binary.tar.gz is damaged");
}

TEST_CASE("CIFAR-100 gives its fine labels") {
  const TemporaryFolder folder;
  folder.write("train.bin", records({{3, 40}, {19, 99}}));
  CHECK(read_labels(open(folder.path())) == Integers{40, 99});
}

TEST_CASE("bad CIFAR files are named") {
  const auto open_changed = [](const std::function<void(Files&)>& change) {
    const TemporaryFolder folder;
    Files files = cifar10();
    change(files);
    for (const auto& [name, content] : files) folder.write(name, content);
    return open(folder.path());
  };
  CHECK_ERROR(open_changed([](Files& f) { f["data_batch_2.bin"].pop_back(); }),
              "data_batch_2.bin is cut short");
  CHECK_ERROR(open_changed([](Files& f) { f["data_batch_1.bin"].clear(); }),
              "data_batch_1.bin is cut short");
  CHECK_ERROR(open_changed([](Files& f) { f.erase("data_batch_1.bin"); }),
              "data_batch_1.bin is missing");
  CHECK_ERROR(open_changed([](Files& f) { f["data_batch_1.bin"].resize(30'730'000); }),
              "data_batch_2.bin is cut short: it has fewer than 10,000");
  CHECK_ERROR(open_changed([](Files& f) { f = {{"cifar-10-batches-py/data_batch_1", "pickle"}}; }),
              "take the binary version");
  CHECK_ERROR(open_changed([](Files& f) { f["data_batch_2.bin"][0] = 3; }),
              "sample 2 has the label 3, which is not from 0 to 2");
}

}  // namespace
}  // namespace stoker::test
