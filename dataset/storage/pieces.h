#pragma once

#include <stoker/dataset/storage/blob.h>
#include <stoker/dataset/storage/shelf.h>

#include <functional>

/// Blobs that are read through the disk cache, piece by piece.
namespace stoker {

/// Of one that can be read anywhere. A long stretch is fetched over several connections at once.
BlobPtr shelved(BlobPtr origin, std::shared_ptr<Shelf> shelf);

/// Hands all of some content to its argument, in order. It may be run again.
using Producer = std::function<void(const std::function<void(std::string_view)>&)>;

/// What the content that can only be had from its start may take, over all files of a dataset.
struct SpillRoom {
  std::atomic<std::int64_t> memory = 512 << 20;
  std::atomic<std::int64_t> spilled = 0;
};

/// Of content that can only be had from its start. It goes to the disk cache once the room in
/// memory is used up, and is produced again when a piece has been evicted.
BlobPtr spilled(Blob::Identity identity, Producer produce, std::shared_ptr<Shelf> shelf,
                const std::shared_ptr<SpillRoom>& room, std::int64_t likely_size = 0);

}  // namespace stoker
