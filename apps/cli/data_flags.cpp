#include "data_flags.h"

#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include "table_flags.h"
#include "terminal.h"

#include <algorithm>
#include <mutex>
#include <set>

namespace stoker::cli {
namespace {

std::vector<std::string> read_classes(const Flags& flags) {
  const std::string text = flags.text("classes");
  std::error_code no_file;
  const bool is_file = std::filesystem::is_regular_file(text, no_file);
  if (!is_file && !text.empty() && !text.contains(',')) {
    throw UsageError("--classes is '" + text +
                     "', which is neither a file nor a list such as cat,dog");
  }
  const std::string list = is_file ? with_plain_line_ends(utf8_text(read_file(text), text)) : text;
  auto classes = split_trimmed(list, is_file ? '\n' : ',');
  std::erase(classes, "");
  if (classes.empty() && !text.empty()) fail("--classes: {} names no class", text);
  return classes;
}

/// Several splits, or epochs, may have the same thing to say.
void tell_once(const std::string& notice) {
  static std::set<std::string> told;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (told.insert(notice).second) print_line(stderr, notice);
}

ImageOptions read_image_options(const Flags& flags) {
  ImageOptions options{.channels = std::stoi(flags.choice("channels", {"1", "3", "4"})),
                       .depth = flags.choice("depth", {"8", "16"}) == "16" ? 16 : 8};
  for (const auto& word : flags.given("planes") ? split_trimmed(flags.text("planes"), ',')
                                                : std::vector<std::string>()) {
    const auto plane = whole_number(word);
    if (!plane || *plane > INT32_MAX) {
      throw UsageError("--planes is '" + flags.text("planes") +
                       "', and must be page numbers from 0, as in 0,2,3");
    }
    options.planes.push_back(static_cast<int>(*plane));
  }
  return options;
}

TokenOptions read_token_options(const Flags& flags) {
  const auto count = [&](const char* name) {
    return flags.given(name) ? flags.integer(name, 1) : 0;
  };
  return {.context = count("context"),
          .stride = count("stride"),
          .type = flags.choice("token-type", {"uint8", "uint16", "uint32", "text"}),
          .vocabulary = count("vocabulary")};
}

void read_ranks(const Flags& flags, LoaderOptions& options) {
  if (flags.given("mode")) {
    options.mode = flags.choice("mode", {"train", "eval"}) == "train" ? Mode::Train : Mode::Eval;
  }
  if (flags.given("rank") != flags.given("world-size")) {
    throw UsageError("give both --rank and --world-size, or neither");
  }
  if (!flags.given("rank")) return;
  const auto world = flags.integer("world-size", 1, most_ranks);
  options.rank = flags.integer("rank", 0, world - 1);
  options.world_size = world;
  options.batch_is_global = true;
  options.batch_size = std::max(options.batch_size, world);  // As the loader would, for reports.
}

void read_error_handling(const Flags& flags, LoaderOptions& options) {
  if (flags.choice("on-error", {"raise", "skip"}) == "skip") options.on_error = OnError::Skip;
  options.on_skip = [](const SampleError& error) {
    tell_once(std::string("Skipped ") + error.what());
  };
  if (flags.given("max-bad-share")) {
    options.max_bad_share = flags.number("max-bad-share");
    if (options.max_bad_share > 1) throw UsageError("--max-bad-share must be from 0 to 1");
    if (options.on_error != OnError::Skip) {
      throw UsageError("--max-bad-share goes with --on-error skip");
    }
  }
  if (flags.given("timeout")) {
    options.timeout = std::chrono::duration<double>(std::min(flags.number("timeout"), 1e9));
    if (options.workers == 0) throw UsageError("--timeout needs at least one worker");
  }
}

}  // namespace

void add_data_flags(Flags& flags, bool shuffles) {
  flags.group("Data");
  flags.add("split", "NAME", "The part of DATA to read: train, val or test");
  flags.add("format", "NAME",
            "Read DATA as this, whatever it looks like: " + listed(format_names()));
  flags.add("batch-size", "N", "Samples in a batch", "128");
  flags.add("seed", "N", "Decides everything that is random", "0");
  flags.add_switch("shuffle", shuffles ? "A new order each epoch (the default)" : "A random order");
  flags.add_switch("no-shuffle", shuffles ? "Keep the order" : "Keep the order (the default)");
  flags.add("transform", "LIST", "As in random_resized_crop=224,flip,normalize; 'none' for none");
  flags.add("on-error", "WHAT", "For a bad sample: raise, or skip it and say so", "raise");
  flags.add("max-bad-share", "X", "Stop skipping past this share (default: 0.01, or 10 samples)");
  flags.add("rank", "N", "Take this part, from 0, of each batch");
  flags.add("world-size", "N", "The number of parts");
  flags.add("mode", "NAME",
            "train gives ranks equal steps, eval repeats no sample (default: train if shuffled)");
  add_table_flags(flags);
  flags.group("Token files");
  flags.add("context", "N", "Tokens in a window (default: 256)");
  flags.add("stride", "N", "From one window to the next (default: the context)");
  flags.add("token-type", "NAME", "uint8, uint16, uint32 or text, for a file with no header");
  flags.add("vocabulary", "N", "Refuse a token that is not below this");
  flags.group("Image files");
  flags.add("classes", "LIST|FILE",
            "The classes in order, as a,b,c or one a line (default: sorted)");
  flags.add("channels", "N", "1 for grey, 3 for RGB or 4 for RGBA", "3");
  flags.add("depth", "BITS", "8 or 16 (default: 8, but train keeps 16)");
  flags.add("planes", "LIST", "The pages of multi-page TIFFs to read, as in 0 or 0,2,3");
  flags.add("views", "N", "Independently transformed copies of each image", "1");
  flags.add("cache", "SIZE",
            "Keep decoded images: a size, auto or off (default: off, but train's is auto)");
  flags.group("Machine");
  flags.add("device", "NAME", "cpu, cuda, cuda:N, remote or ws://HOST:PORT; train takes a list",
            "cpu");
  flags.add("precision", "NAME", "float32, or tf32 or bf16 for quicker products on a GPU",
            "float32");
  flags.add("resident", "SIZE",
            "Keep the data on the GPU: a size, off, or auto for an eighth of its free memory",
            "auto");
  flags.add("threads", "N", "Threads for arithmetic (default: every core)");
  flags.add("workers", "N", "Threads that make batches (default: as the load asks)");
  flags.add("timeout", "SECONDS", "Fail, naming the sample, if a batch takes longer");
}

Transforms read_transforms(const Flags& flags, const std::string& name) {
  const auto text = flags.text(name);
  return for_flag(name, [&] { return parse_transforms(text == "none" ? "" : text); });
}

Device open_device(const std::string& name) {
  // A GPU or a server that is not there is a failed run; a name that no device has is wrong usage.
  const auto scheme = name.substr(0, name.find(':'));
  const auto open = [&] { return Device(name); };
  return std::set<std::string>{"cuda", "remote", "ws", "wss"}.contains(scheme)
             ? open()
             : for_flag("device", open);
}

Device read_device(const Flags& flags) {
  if (flags.text("device").contains(',')) throw UsageError("--device: only train takes several");
  return open_device(flags.text("device"));
}

void read_threads(const Flags& flags) {
  if (flags.given("threads"))
    set_thread_budget(static_cast<int>(flags.integer("threads", 1, max_threads)));
}

DataSettings read_data_flags(const Flags& flags, bool shuffles, std::optional<Device> device) {
  flags.refuse_both("shuffle", "no-shuffle");
  DataSettings settings{
      {.split = flags.text("split"),
       .format = flags.choice("format", format_names()),
       .images = read_image_options(flags),
       .classes = read_classes(flags),
       .tokens = read_token_options(flags),
       .table = read_table_flags(flags),
       .disk_cache = read_disk_cache_flags(flags),
       .notify = tell_once},
      {.batch_size = flags.integer("batch-size", 1),
       .shuffle = flags.given("shuffle") || (shuffles && !flags.given("no-shuffle")),
       .seed = static_cast<std::uint64_t>(flags.integer("seed", 0)),
       .transform = read_transforms(flags, "transform"),
       .views = static_cast<int>(flags.integer("views", 1, 64))},
      flags.given("depth")};
  if (flags.given("cache") && flags.text("cache") != "off") {
    settings.loader.cache_bytes =
        flags.text("cache") == "auto" ? automatic_cache_bytes() : flags.bytes("cache");
  }
  if (flags.given("workers")) settings.loader.workers = flags.integer("workers", 0, max_threads);
  if (flags.text("resident") != "auto") {
    settings.loader.resident_bytes = flags.text("resident") == "off" ? 0 : flags.bytes("resident");
  }
  read_ranks(flags, settings.loader);
  read_error_handling(flags, settings.loader);
  read_threads(flags);
  const auto precision = flags.choice("precision", {"float32", "tf32", "bf16"});
  settings.precision = precision == "bf16"   ? Precision::BFloat16
                       : precision == "tf32" ? Precision::TensorFloat32
                                             : Precision::Float32;
  settings.loader.device = device ? *device : read_device(flags);
  return settings;
}

void add_stream_flags(Flags& flags) {
  flags.add_switch("stream",
                   "Read tar shards front to back (the default for remote ones with no index)");
  flags.add_switch("no-stream", "Index them first, for a full shuffle");
}

bool wants_stream(const Flags& flags, const OpenOptions& options) {
  flags.refuse_both("stream", "no-stream");
  for (const char* name : {"no-stream", "channels", "depth", "planes", "cache"}) {
    if (flags.given(name)) return flags.given("stream");
  }
  return flags.given("stream") || lacks_remote_index(flags.operand(0), options);
}

std::int64_t automatic_cache_bytes() { return std::max<std::int64_t>(available_memory() / 2, 0); }

std::string validation_split(const std::string& data, const OpenOptions& options) {
  const auto splits = list_splits(data, options);
  for (const char* name : {"val", "test"}) {
    if (std::ranges::count(splits, name) > 0) return name;
  }
  return "";
}

}  // namespace stoker::cli
