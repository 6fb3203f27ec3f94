#include <stoker/dataloader/convert.h>
#include <stoker/device/internal/fail.h>

#include "commands.h"
#include "data_flags.h"
#include "interrupt.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::cli {

namespace fs = std::filesystem;

void convert(std::span<char*> arguments) {
  Flags flags("convert",
              "Writes one split of DATA to OUT.npz, with an array for each field, or to OUT.tar, "
              "as shuffled\n"
              "WebDataset shards whose JPEGs keep their pixels and are quicker to crop.",
              {"DATA", "OUT"});
  flags.add_switch("overwrite", "Replace OUT if it is there");
  flags.group("Shards");
  flags.add("max-side", "N", "Shrink images whose longer side is above this");
  flags.add("quality", "N", "Store every image as a JPEG of this quality, from 1 to 100");
  flags.add("shard-size", "SIZE", "Start a new shard after this much", "1G");
  add_data_flags(flags, false);
  if (!flags.parse(arguments)) return;
  const fs::path out = flags.operand(1);
  const bool to_shards = out.extension() == ".tar";
  if (!to_shards && out.extension() != ".npz") {
    throw UsageError("OUT is '" + out.string() + "', and must end in .npz or .tar");
  }
  for (const char* name : {"max-side", "quality", "shard-size"}) {
    if (!to_shards && flags.given(name)) {
      throw UsageError(
          std::format("--{} is for OUT.tar; for arrays, resize with --transform", name));
    }
  }
  const DataSettings settings = read_data_flags(flags, to_shards);
  ConvertOptions options{.loader = settings.loader, .shard_bytes = flags.bytes("shard-size")};
  options.loader.cache_bytes = 0;  // One pass gains nothing from it.
  if (flags.given("max-side")) {
    options.max_side = static_cast<int>(flags.integer("max-side", 1, 65'500));
  }
  if (flags.given("quality")) options.quality = static_cast<int>(flags.integer("quality", 1, 100));

  const auto existing = existing_shards(out);
  if (!existing.empty() && !flags.given("overwrite")) {
    fail("{} is there already; choose another OUT, or pass --overwrite", existing[0]);
  }
  const Dataset dataset = open(flags.operand(0), settings.open);
  if (out.has_parent_path()) create_directories(out.parent_path());
  const Stopwatch watch;
  ProgressBar bar;
  const DeferredInterrupt interrupt;  // So that the unfinished files are removed.
  options.on_progress = [&](double share) {
    DeferredInterrupt::check();
    bar.show_now_and_then("Converting", share, watch.seconds());
  };
  const auto [files, samples] = to_shards ? write_shards(dataset, out, options)
                                          : WrittenShards{{out}, write_npz(dataset, out, options)};
  clear_progress();

  std::uintmax_t bytes = 0;
  for (const auto& file : files) bytes += file_size(file);
  const Report report(flags.given("json"));
  report.line(std::format(
      "Wrote {} samples, {}, in {} to {}{}", grouped(samples),
      bytes_text(static_cast<double>(bytes)), duration_text(watch.seconds()), files[0].string(),
      files.size() > 1
          ? std::format(" and {} more; give {} to read them all", files.size() - 1, out.string())
          : ""));
  report.finish({{"samples", samples},
                 {"bytes", bytes},
                 {"files", std::vector<std::string>(files.begin(), files.end())}});
}

}  // namespace stoker::cli
