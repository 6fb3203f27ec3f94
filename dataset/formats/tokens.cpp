#include <stoker/dataset/combinators.h>
#include <stoker/dataset/formats/blob_source.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/names.h>
#include <stoker/dataset/formats/opening.h>
#include <stoker/dataset/formats/token_file.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <set>

namespace stoker {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t usual_context = 256;
constexpr std::int64_t longest_context = 1 << 28;

class TokenWindows final : public BlobSource {
 public:
  TokenWindows(const TokenFile& file, const TokenOptions& options)
      : BlobSource(schema_for(file, options), {file.blob()}), file_(file), options_(options) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    thread_local std::vector<std::int64_t> tokens;
    tokens.resize(options_.context + 1);
    read_rows(indices, stop, [&](std::size_t row, Peek& peek) {
      const auto highest = file_.read(peek, indices[row] * options_.stride, tokens);
      if (highest == INT64_MAX) fail("it has a negative token");
      if (options_.vocabulary > 0 && highest >= options_.vocabulary) {
        fail("it has the token {}, and the vocabulary has {}; is the token type right?", highest,
             options_.vocabulary);
      }
      sink.put(0, row, reinterpret_cast<const std::byte*>(tokens.data()));
      sink.put(1, row, reinterpret_cast<const std::byte*>(tokens.data() + 1));
    });
  }

  std::string name(std::int64_t index) const override {
    return std::format("{}, from token {}", file_.blob()->name(), index * options_.stride);
  }

  std::string fingerprint() const override {
    Digest digest;
    digest.add(options_.context).add(options_.stride).add(file_.count());
    std::vector<std::int64_t> tokens(std::min<std::int64_t>(file_.count(), 256));
    Peek peek;
    for (std::int64_t quarter = 0; quarter <= 4; ++quarter) {
      file_.read(peek, (file_.count() - std::ssize(tokens)) * quarter / 4, tokens);
      digest.add_bytes(std::as_bytes(std::span(tokens)));
    }
    peek.confirm();
    return digest.text();
  }

 private:
  static Schema schema_for(const TokenFile& file, const TokenOptions& options) {
    return {
        ceil_div(std::max<std::int64_t>(file.count() - options.context, 0), options.stride),
        {{"input", DType::Int64, {options.context}}, {"target", DType::Int64, {options.context}}}};
  }

  TokenFile file_;
  TokenOptions options_;
};

/// Those with `extension`, by the split that their own name or their folder's has in it.
std::map<std::string, std::set<fs::path>> list_files(const fs::path& folder,
                                                     std::string_view extension) {
  std::map<std::string, std::set<fs::path>> splits;
  const auto is_wanted = [&](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    return lower_case(extension_of(name)) == extension && !is_clutter(name) &&
           !entry.is_directory();
  };
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (is_wanted(entry)) splits[split_within(name)].insert(entry);
    if (split_named(lower_case(name)).empty() || !entry.is_directory()) continue;
    for (const auto& inner : fs::directory_iterator(entry)) {
      if (is_wanted(inner)) splits[split_named(lower_case(name))].insert(inner);
    }
  }

  return splits;
}

}  // namespace

Dataset open_tokens(const Opening& opening) {
  TokenOptions options = opening.options.tokens;
  if (options.context < 0 || options.context > longest_context || options.stride < 0 ||
      options.vocabulary < 0) {
    fail(
        "the context is {}, the stride {} and the vocabulary {}; none can be negative, nor the "
        "context above {}",
        options.context, options.stride, options.vocabulary, longest_context);
  }
  if (options.context == 0) options.context = usual_context;
  if (options.stride == 0) options.stride = options.context;
  std::vector<Dataset> files;
  std::vector<std::string> too_short;
  std::vector<StoredRun> runs;
  bool is_text = true;
  for (const auto& blob : opening.files.open_all()) {
    const TokenFile file(blob, options.type);
    is_text &= file.is_text();
    if (file.count() <= options.context) {
      too_short.push_back(
          std::format("{} has {} tokens, and a window with its last target takes {}", blob->name(),
                      file.count(), options.context + 1));
    } else {
      files.emplace_back(std::make_shared<TokenWindows>(file, options));
      runs.push_back(StoredRun::of(*blob, files.back().size()));
    }
  }
  if (files.empty()) fail("{}; give a smaller --context", too_short[0]);
  if (!too_short.empty()) {
    opening.options.tell(
        std::format("Files left out as too short: {}; {}", too_short.size(), too_short[0]));
  }
  const Dataset all = concatenate(std::move(files));
  Schema schema = all.source().schema();
  schema.blocks = plan_blocks(runs);
  schema.tokens_are_text = is_text;
  return all.with_schema(std::move(schema));
}

Splits find_tokens(const fs::path& path, const OpenOptions& options) {
  const bool insist = !options.format.empty();
  std::map<std::string, std::set<fs::path>> files;
  if (is_directory(path)) {
    if (options.tokens.type != "text") files = list_files(path, "bin");
    if (files.empty() && insist) files = list_files(path, "txt");
  } else if (is_regular_file(path)) {
    files[""].insert(path);
  }
  if (files.empty()) return {};
  // nanoGPT leaves train.bin and val.bin; CIFAR-100 has a train.bin, but no val.bin.
  const fs::path& first = *files.begin()->second.begin();
  if (!insist && lower_case(first.extension().string()) != ".txt" && !exists(path / "val.bin") &&
      !TokenFile::has_header(first)) {
    return {};
  }
  if (files.contains("") && files.size() > 1) {
    fail("{} is in no split, and {} is in one; put train, val or test into each name, or into none",
         *files[""].begin(), *files.rbegin()->second.begin());
  }
  Splits splits;
  for (const auto& [name, paths] : files) {
    Opening opening{{.storage = std::make_shared<Storage>(options.disk_cache)}, options};
    for (const auto& file : paths) opening.files.paths.push_back(file.native());
    splits[name] = std::bind_front(open_tokens, std::move(opening));
  }
  return splits;
}

}  // namespace stoker
