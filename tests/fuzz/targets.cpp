// libFuzzer's targets, of which $STOKER_FUZZ names one. Any exception but an `Error` is a finding.
#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/formats/shard_values.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/open.h>
#include <stoker/dataset/storage/listing.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/s3.h>
#include <stoker/device/internal/environment.h>

#include <isa-l/crc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>

namespace {

using namespace stoker;

void open_as(const char* format, std::string_view content) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, content.data(), content.size(), 0) < 0) std::abort();
  const Dataset dataset =
      open("/proc/self/fd/" + std::to_string(file), {.format = format, .disk_cache = {.bytes = 0}});
  dataset.fingerprint();
  if (dataset.has_field("image")) return;  // Decoding is the libraries' work.
  const std::array ends{dataset.size() - 1, std::int64_t{0}};
  dataset.get(ends[0]);
  dataset.get_batch(ends);
}

/// No fuzzer would find the checksums.
std::string framed(std::string_view data) {
  const auto checked = [](std::string_view bytes) {
    std::string copy(bytes);
    const std::uint32_t crc = ~crc32_iscsi(reinterpret_cast<unsigned char*>(copy.data()),
                                           static_cast<int>(copy.size()), ~0U);
    const std::uint32_t masked = std::rotr(crc, 15) + 0xa282ead8;
    return copy.append(text_of(std::as_bytes(std::span(&masked, 1))));
  };
  const std::uint64_t length = data.size();
  return checked(text_of(std::as_bytes(std::span(&length, 1)))) + checked(data);
}

/// Records are parted by ~~~, and what follows the third is taken as it is.
void fuzz_tfrecord(std::string_view input) {
  std::string file;
  for (int i = 0; i < 3 && !input.empty(); ++i) {
    const auto end = input.find("~~~");
    file += framed(input.substr(0, end));
    input.remove_prefix(end == std::string_view::npos ? input.size() : end + 3);
  }
  open_as("tfrecord", file.append(input));
}

/// An extension, a line end, and the content.
void fuzz_member(std::string_view input) {
  const auto end = std::min(input.find('\n'), input.size());
  decode_member(
      input.substr(0, end), input.substr(std::min(end + 1, input.size())),
      [](auto) { return true; },
      [](const NamedValue& value) {
        const bool is_array = value.unheld.empty() && !is_string(value.content);
        if (is_array && value.shape.count() * size_of(value.dtype) != std::ssize(value.bytes))
          std::abort();
        Digest().add(value.bytes);
      });
}

/// A tar file, and the same bytes as the body of an index.
void fuzz_shard(std::string_view input) {
  if (const auto index = ShardIndex::load("stoker shard index 1\n" + Digest().add(input).text() +
                                          std::string(input))) {
    if (!ShardIndex::load(index->save())) std::abort();
  }
  open_as("webdataset", input);
}

void fuzz_addresses(std::string_view input) {
  ini_section(input, "default");
  matches_glob(input.substr(0, input.size() / 2), input.substr(input.size() / 2));
  file_name_of(input);
  without_credentials(input);
  expand_braces(std::string(input));
  beside(input, input.substr(input.size() / 2));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto target =
      std::map<std::string, void (*)(std::string_view)>{
          {"csv", [](auto input) { open_as("csv", input); }},
          {"arrays",
           [](auto input) {
             open_as(input.starts_with("PK")     ? "npz"
                     : input.starts_with('\x93') ? "npy"
                                                 : "safetensors",
                     input);
           }},
          {"tfrecord", fuzz_tfrecord},
          {"member", fuzz_member},
          {"shard", fuzz_shard},
          {"addresses", fuzz_addresses},
      }
          .at(environment("STOKER_FUZZ"));
  try {
    target({data, size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
