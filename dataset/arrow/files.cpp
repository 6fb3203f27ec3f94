#include <stoker/dataset/arrow.h>
#include <stoker/dataset/arrow/table.h>
#include <stoker/dataset/formats/documents.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/roles.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/optional_module.h>

#include <numeric>

namespace stoker {
namespace {

using TableFiles = std::vector<std::unique_ptr<arrow::TableFile>>;

template <class Open>
Dataset open_each(const Opening& opening, const std::vector<BlobPtr>& blobs, const Open& open) {
  TableFiles files(blobs.size());
  opening.files.for_each([&](std::int64_t i) { files[i] = open(blobs[i]); });
  return arrow::table_dataset(std::move(files), blobs, opening);
}

/// Gives the length of the longest line. Arrow would recurse without a limit.
std::int64_t check_json_lines(std::string_view text, const std::string& origin) {
  if (trimmed(text).starts_with('['))
    fail("{} is one JSON list, and must have an object on each line, as jq -c '.[]' writes it",
         origin);
  std::int64_t longest = 0;
  std::int64_t number = 0;
  for (const auto line : split_at(text, '\n')) {
    ++number;
    longest = std::max(longest, std::ssize(line));
    if (longest > 1 << 30) fail("{}, line {} is longer than 1 GiB", origin, number);
    if (is_nested_too_deeply(line))
      fail("{}, line {} is nested more than {} deep", origin, number, most_nesting);
  }
  return longest;
}

}  // namespace

const arrow::Readers& arrow::readers() {
  static const Readers& loaded = *load_module<const Readers*()>("arrow", "stoker_arrow_readers")();
  return loaded;
}

Dataset open_parquet(const Opening& opening) {
  if (opening.files.paths[0].find('=') < opening.files.paths[0].rfind('/') + 1) {
    opening.options.tell(
        opening.name() +
        ": folders such as year=2024 give no column; only what is in the files is read");
  }
  return open_each(opening, opening.files.open_all(),
                   [](const BlobPtr& blob) { return arrow::readers().open_parquet(blob); });
}

Dataset open_arrow(const Opening& opening) {
  const auto blobs = opening.files.open_all();
  const auto bytes = std::transform_reduce(blobs.begin(), blobs.end(), std::int64_t{0}, std::plus(),
                                           [](const auto& blob) { return blob->size(); });
  return open_each(opening, blobs, [&](const BlobPtr& blob) {
    const auto& readers = arrow::readers();
    if (bytes <= Blocks::window_bytes) return readers.read_ipc(blob);
    return readers.open_ipc(blob, opening.files.storage->remembered(*blob, "arrow index 1", [&] {
      return readers.index_ipc(blob);
    }));
  });
}

Dataset open_json_lines(const Opening& opening) {
  const auto blobs = opening.files.open_all();
  require_memory_for(blobs);
  return open_each(opening, blobs, [&](const BlobPtr& blob) {
    const std::string text =
        decoded_text(blob->whole(), opening.options.table.encoding, blob->name());
    if (trimmed(text).empty()) fail("{} has no rows", blob->name());
    auto file =
        arrow::readers().read_json_lines(text, check_json_lines(text, blob->name()), blob->name());
    if (blob->name().ends_with(".json") && file->groups.size() == 1 && file->groups[0].rows == 1 &&
        blobs.size() == 1) {
      fail(
          "{} is one JSON object, and must have one on each line, as to_json(orient='records', "
          "lines=True) writes",
          blob->name());
    }
    return file;
  });
}

Dataset from_arrow(ArrowArrayStream& stream, const ArrowOptions& options) {
  // Paths in it start at the working directory.
  Opening opening{
      {.storage = std::make_shared<Storage>()},
      {.classes = options.classes, .table = {options.columns}, .notify = options.notify}};
  opening.files.paths.push_back("the table");
  TableFiles files;
  files.push_back(arrow::table_of(stream, opening.name()));
  return with_roles(arrow::table_dataset(std::move(files), {}, opening), opening);
}

}  // namespace stoker
