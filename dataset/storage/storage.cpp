#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/remote.h>
#include <stoker/dataset/storage/storage.h>
#include <stoker/dataset/storage/transfers.h>

#include <mutex>

namespace stoker {

Storage::Storage(const DiskCacheOptions& options)
    : shelf_(std::make_shared<Shelf>(options)), fronts_local_files_(options.fronts_local_files) {}

std::shared_ptr<const Bucket> Storage::bucket_of(std::string_view location) {
  if (!location.starts_with("s3://")) return nullptr;
  const std::scoped_lock lock(mutex_);
  auto& bucket = buckets_[std::string(location.substr(0, location.find('/', 5)))];
  if (!bucket) bucket = std::make_shared<Bucket>(location);
  return bucket;
}

BlobPtr Storage::open(const std::string& location, std::string_view stamp) {
  if (!is_remote(location)) {
    return fronts_local_files_ ? shelved(file_blob(location), shelf_) : file_blob(location);
  }
  const RemoteObject object(location, bucket_of(location), stamp, has_reached_);
  has_reached_ = true;
  return object.has_ranges() ? shelved(object.blob(), shelf_)
                             : spilled(object.identity(), object.producer(), shelf_, room_);
}

bool Storage::has(const std::string& location) {
  if (std::error_code absent; !is_remote(location))
    return std::filesystem::is_regular_file(location, absent);
  try {
    const RemoteObject probed(location, bucket_of(location), "", has_reached_);
    return true;
  } catch (const http::Refusal& refusal) {
    // S3 says 403 of what is not there, to those who may not list.
    const auto status = refusal.response->status;
    if (status != 403 && status != 404 && status != 410) throw;
    return false;
  }
}

BlobPtr Storage::unpacked(const BlobPtr& blob) {
  if (!is_compressed(blob->head(10))) return blob;
  return derived(*blob, "", [blob](const auto& take) {
    InputFile file(blob);
    for (auto bytes = file.next(); !bytes.empty(); bytes = file.next()) take(bytes);
  });
}

BlobPtr Storage::derived(const Blob& blob, const std::string& part, Producer produce,
                         std::int64_t likely_size) {
  Blob::Identity identity = blob.identity();
  identity.version += " unpacked " + part;
  identity.is_unpacked = true;
  return spilled(std::move(identity), std::move(produce), shelf_, room_, likely_size);
}

std::string Storage::remembered(const Blob& blob, std::string_view kind,
                                const std::function<std::string()>& make) {
  constexpr std::int64_t least_worth_it = 4 << 20;
  if (blob.size() < least_worth_it && !blob.identity().is_slow) return make();
  const std::string key = std::string(kind) + ' ' + blob.identity().version;
  if (auto kept = shelf_->get(key)) return std::move(*kept);
  const auto claim = shelf_->claim(key);
  if (auto kept = shelf_->get(key)) return std::move(*kept);
  std::string made = make();
  shelf_->put(key, made);
  return made;
}

std::string FileList::location(std::int64_t i) const { return (root / paths[i]).string(); }

std::string FileList::operator[](std::int64_t i) const {
  const std::string own = location(i);
  return is_remote(own) ? without_credentials(own) : own;
}

bool FileList::is_direct() const {
  return !storage ||
         !(storage->fronts_local_files() || is_remote(root.empty() ? paths[0] : root.native()));
}

std::string FileList::anchor() const {
  return size() > 0 && is_remote(location(0)) ? root : std::filesystem::current_path() / root / "";
}

FileList FileList::anchored() const { return {anchor(), paths, stamps, storage}; }

BlobPtr FileList::open(std::int64_t i) const {
  return is_direct() ? file_blob(location(i)) : storage->open(location(i), stamp(i));
}

std::string FileList::read(std::int64_t i) const {
  return is_direct() ? read_file(location(i)) : open(i)->whole();
}

void FileList::for_each(const std::function<void(std::int64_t)>& function) const {
  size() > 0 && is_remote(location(0)) ? for_each_transfer(size(), function)
                                       : for_each_in_parallel(size(), function);
}

std::vector<BlobPtr> FileList::open_all() const {
  std::vector<BlobPtr> blobs(size());
  for_each([&](std::int64_t i) { blobs[i] = storage->unpacked(open(i)); });
  return blobs;
}

FileList FileList::where(const std::function<bool(std::string_view)>& keeps) const {
  FileList kept{.root = root, .storage = storage};
  for (std::int64_t i = 0; i < size(); ++i) {
    if (!keeps(paths[i])) continue;
    kept.paths.push_back(paths[i]);
    if (stamps.size() > 0) kept.stamps.push_back(stamps[i]);
  }
  return kept;
}

}  // namespace stoker
