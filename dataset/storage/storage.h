#pragma once

#include <stoker/dataset/formats/names.h>
#include <stoker/dataset/storage/pieces.h>

#include <map>

namespace stoker {

class Bucket;

/// Opens the files of one dataset, wherever they lie. Any thread may call any method.
class Storage {
 public:
  explicit Storage(const DiskCacheOptions& options = {});

  bool fronts_local_files() const { return fronts_local_files_; }

  /// As it is stored. `stamp` is what a listing said of it, if anything.
  BlobPtr open(const std::string& location, std::string_view stamp = {});
  bool has(const std::string& location);
  BlobPtr open_if_there(const std::string& location) {
    return has(location) ? open(location) : nullptr;
  }

  /// The content of one that is compressed, and any other as it is.
  BlobPtr unpacked(const BlobPtr& blob);
  /// Of a `part` of it that must be produced from its start.
  BlobPtr derived(const Blob& blob, const std::string& part, Producer produce,
                  std::int64_t likely_size = 0);

  /// What `make` gives, from the disk cache if it has that for this very content.
  std::string remembered(const Blob& blob, std::string_view kind,
                         const std::function<std::string()>& make);

  std::shared_ptr<const Bucket> bucket_of(std::string_view location);

 private:
  std::shared_ptr<Shelf> shelf_;
  bool fronts_local_files_;
  std::shared_ptr<SpillRoom> room_ = std::make_shared<SpillRoom>();
  std::atomic<bool> has_reached_ = false;  // Whether any server has answered.
  ProcessMutex mutex_;
  std::map<std::string, std::shared_ptr<const Bucket>> buckets_;
};

/// Files below one folder or address.
struct FileList {
  std::filesystem::path root;
  NameList paths;
  NameList stamps = {};                   // One for each, or none.
  std::shared_ptr<Storage> storage = {};  // It may be null for local files.

  std::int64_t size() const { return paths.size(); }
  std::string location(std::int64_t i) const;
  /// Its location as messages show it.
  std::string operator[](std::int64_t i) const;
  std::string_view stamp(std::int64_t i) const { return stamps.size() > 0 ? stamps[i] : ""; }
  /// Whether they are local, and read without the disk cache.
  bool is_direct() const;
  /// What to put before a relative path, so that it holds if the working directory changes.
  std::string anchor() const;
  /// The same files, under that.
  FileList anchored() const;

  BlobPtr open(std::int64_t i) const;
  std::string read(std::int64_t i) const;
  /// `function(i)` for each file, several at once.
  void for_each(const std::function<void(std::int64_t)>& function) const;
  /// All of them, unpacked.
  std::vector<BlobPtr> open_all() const;
  /// Those whose path `keeps` is true of.
  FileList where(const std::function<bool(std::string_view)>& keeps) const;
};

}  // namespace stoker
