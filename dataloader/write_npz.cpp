#include <stoker/dataloader/convert.h>
#include <stoker/dataloader/dataloader.h>
#include <stoker/dataset/formats/npz_writer.h>
#include <stoker/device/internal/fail.h>

namespace stoker {

void write_npz(const Dataset& dataset, const std::filesystem::path& path,
               const ConvertOptions& options) {
  if (options.max_side != 0 || options.quality != 0) {
    fail("a longest side and a quality are for tar shards; for {}, give a transform that resizes",
         path);
  }
  LoaderOptions loading = options.loader;
  loading.device = {};
  DataLoader loader(dataset, loading);
  NpzWriter writer(path, loader.items());
  for (RecordBatch& batch : loader) {
    batch.add("index", Tensor::from(batch.indices));
    writer.append(batch);
    if (options.on_progress) options.on_progress(loader.progress().share());
  }
  writer.commit();
}

}  // namespace stoker
