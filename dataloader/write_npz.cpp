#include <stoker/dataloader/convert.h>
#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/formats/npz_writer.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

std::int64_t write_npz(const Dataset& dataset, const std::filesystem::path& path,
                       const ConvertOptions& options) {
  if (options.max_side != 0 || options.quality != 0) {
    fail("a longest side and a quality are for tar shards; for {}, give a transform that resizes",
         path);
  }
  LoaderOptions loading = options.loader;
  loading.device = {};
  DataLoader loader(dataset, loading);
  const bool has_known_rows = loading.on_error == OnError::Raise && !loading.sequences;
  NpzWriter writer(path, has_known_rows ? std::optional(loader.items()) : std::nullopt,
                   dataset.fields());
  for (RecordBatch& batch : loader) {
    // A column of that name stays what it is.
    batch.add(dataset.has_field("index") ? "sample_index" : "index", Tensor::from(batch.indices));
    writer.append(batch);
    if (options.on_progress) options.on_progress(loader.progress().share());
  }
  const auto samples = loader.statistics().samples;
  if (samples == 0) fail("there are no samples to write to {}", path);
  writer.commit();
  return samples;
}

}  // namespace stoker
