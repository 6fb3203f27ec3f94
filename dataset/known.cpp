#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/known.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/shelf.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <format>

namespace stoker {
namespace {

namespace fs = std::filesystem;

/// A private folder for as long as this process lives.
struct PassingFolder {
  PassingFolder() {
    std::string name = fs::temp_directory_path() / "stoker-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail_with_errno("create", name);
    path = name;
  }
  PassingFolder(const PassingFolder&) = delete;
  PassingFolder& operator=(const PassingFolder&) = delete;
  ~PassingFolder() {
    std::error_code ignored;
    if (getpid() == owner) remove_all(path, ignored);
  }

  fs::path path;
  pid_t owner = getpid();
};

}  // namespace

const std::vector<KnownDataset>& known_datasets() {
  static const std::vector<KnownDataset> datasets{
      {"fashion-mnist",
       "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
       {{"train-images-idx3-ubyte.gz", 26'421'880,
         "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"},
        {"train-labels-idx1-ubyte.gz", 29'515,
         "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"},
        {"t10k-images-idx3-ubyte.gz", 4'422'102,
         "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"},
        {"t10k-labels-idx1-ubyte.gz", 5'148,
         "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"}},
       {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag",
        "Ankle boot"}},
      {"mnist",
       "https://storage.googleapis.com/cvdf-datasets/mnist/",
       {{"train-images-idx3-ubyte.gz", 9'912'422,
         "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"},
        {"train-labels-idx1-ubyte.gz", 28'881,
         "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"},
        {"t10k-images-idx3-ubyte.gz", 1'648'877,
         "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"},
        {"t10k-labels-idx1-ubyte.gz", 4'542,
         "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"}},
       {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}},
      {"cifar10",
       "https://www.cs.toronto.edu/~kriz/",
       {{"cifar-10-binary.tar.gz", 170'052'171,
         "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}},
       {"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"}},
  };
  return datasets;
}

fs::path obtain(const KnownDataset& dataset,
                const std::function<void(const std::string&)>& notify) {
  const auto is_complete = [&](const fs::path& folder) {
    std::error_code unreadable;
    return std::ranges::all_of(dataset.files, [&](const RemoteFile& file) {
      return exists(folder / file.name, unreadable);
    });
  };
  for (const fs::path root :
       split_trimmed(environment("XDG_DATA_DIRS") + ":/usr/local/share:/usr/share", ':')) {
    auto folder = root / "datasets" / dataset.name;
    if (root.is_absolute() && is_complete(folder)) return folder;
  }

  if (user_cache_folder().empty())
    fail("there is no cache folder to download into; set XDG_CACHE_HOME");
  auto folder = user_cache_folder() / dataset.name;
  if (is_complete(folder)) return folder;
  std::error_code refusal;
  create_directories(folder, refusal);
  if (access(folder.c_str(), W_OK) != 0) {
    if (notify) {
      notify(std::format("The cache {} cannot be written to, so the download is not kept",
                         folder.string()));
    }
    static const PassingFolder passing;
    folder = passing.path / dataset.name;
  }
  const FolderLock lock(folder, true);  // Of several processes, one downloads and the rest wait.
  const auto mirror = environment("STOKER_MIRROR");
  const auto base = mirror.empty() ? dataset.base_url : mirror + '/' + dataset.name + '/';
  for (const auto& file : dataset.files) {
    if (exists(folder / file.name)) continue;
    if (notify) {
      notify(std::format("Downloading {} ({:.1f} MB) into {}", file.name,
                         static_cast<double>(file.bytes) / 1e6, folder.string()));
    }
    download(base + file.name, file, folder / file.name);
  }
  return folder;
}

}  // namespace stoker
