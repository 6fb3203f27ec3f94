#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/patience.h>
#include <stoker/dataset/storage/pieces.h>
#include <stoker/dataset/storage/transfers.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>
#include <stoker/device/shape.h>

#include <algorithm>
#include <format>
#include <vector>

namespace stoker {
namespace {

constexpr std::int64_t piece_bytes = 512 << 10;

std::string piece_key(const Blob::Identity& identity, std::int64_t piece) {
  return std::format("{} piece {}", identity.version, piece);
}

class PieceBlob : public Blob {
 protected:
  /// What one read wants of one piece.
  struct Part {
    std::int64_t piece;
    std::int64_t offset;
    std::span<std::byte> target;

    void take_from(std::string_view content) const {
      std::ranges::copy(bytes_of(content).subspan(offset, target.size()), target.begin());
    }
  };

  PieceBlob(Identity identity, std::int64_t size, std::shared_ptr<Shelf> shelf)
      : Blob(std::move(identity), size),
        shelf_(std::move(shelf)),
        is_checked_(ceil_div(size, piece_bytes)) {}

  /// Throws nothing if the piece is absent or torn.
  bool find(const Part& part) const {
    const std::string key = piece_key(identity(), part.piece);
    if (is_checked_[part.piece] && shelf_->read(key, part.offset, part.target)) return true;
    const auto content = shelf_->get(key);
    if (!content || std::ssize(*content) != size_of_piece(part.piece)) return false;
    part.take_from(*content);
    return is_checked_[part.piece] = true;
  }

  std::int64_t size_of_piece(std::int64_t piece) const {
    return std::min(piece_bytes, size() - piece * piece_bytes);
  }

  std::shared_ptr<Shelf> shelf_;

 private:
  virtual void obtain(const std::vector<Part>& missing) const = 0;

  void fetch(std::int64_t offset, std::span<std::byte> target) const override {
    std::vector<Part> missing;
    while (!target.empty()) {
      const auto count = std::min(std::ssize(target), piece_bytes - offset % piece_bytes);
      const Part part{offset / piece_bytes, offset % piece_bytes, target.first(count)};
      if (!find(part)) missing.push_back(part);
      offset += count;
      target = target.subspan(count);
    }
    if (!missing.empty()) obtain(missing);
  }

  mutable std::vector<std::atomic<bool>> is_checked_;
};

Blob::Identity as_slow(Blob::Identity identity) {
  identity.is_slow = true;
  return identity;
}

class ShelvedBlob final : public PieceBlob {
 public:
  ShelvedBlob(BlobPtr origin, std::shared_ptr<Shelf> shelf)
      : PieceBlob(as_slow(origin->identity()), origin->size(), std::move(shelf)),
        origin_(std::move(origin)) {}

 private:
  void obtain(const std::vector<Part>& missing) const override {
    for_each_transfer(std::ssize(missing), [&](std::int64_t i) {
      const Part& part = missing[i];
      const auto start = part.piece * piece_bytes;
      if (!shelf_->is_usable()) return origin_->read(start + part.offset, part.target);
      const std::string key = piece_key(identity(), part.piece);
      const auto claim = shelf_->claim(key);
      if (find(part)) return;
      const std::string content = origin_->read(start, size_of_piece(part.piece));
      shelf_->put(key, content);
      part.take_from(content);
    });
  }

  BlobPtr origin_;
};

/// Cuts what it is given into pieces.
class Cutter {
 public:
  explicit Cutter(std::function<void(std::int64_t piece, std::string_view)> take)
      : take_(std::move(take)) {}

  void add(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto part = bytes.substr(0, piece_bytes - piece_.size());
      piece_ += part;
      bytes.remove_prefix(part.size());
      if (piece_.size() == piece_bytes) flush();
    }
  }
  void flush() {
    if (!piece_.empty()) take_(count_++, piece_);
    piece_.clear();
  }

 private:
  std::function<void(std::int64_t, std::string_view)> take_;
  std::string piece_;
  std::int64_t count_ = 0;
};

class SpilledBlob final : public PieceBlob {
 public:
  SpilledBlob(Identity identity, std::int64_t size, Producer produce, std::shared_ptr<Shelf> shelf)
      : PieceBlob(std::move(identity), size, std::move(shelf)), produce_(std::move(produce)) {}

 private:
  void obtain(const std::vector<Part>& missing) const override {
    const auto claim = shelf_->claim(identity().version);
    if (std::ranges::all_of(missing, [&](const Part& part) { return find(part); })) return;
    auto next = missing.begin();
    Cutter cutter([&](std::int64_t piece, std::string_view content) {
      Patience::check();
      if (std::ssize(content) != size_of_piece(piece)) fail("{} was changed while read", name());
      if (!shelf_->put(piece_key(identity(), piece), content) && !shelf_->is_usable()) {
        fail("{} is too large for memory, and the disk cache cannot take it", name());
      }
      if (next != missing.end() && next->piece == piece) next++->take_from(content);
    });
    produce_([&](std::string_view bytes) { cutter.add(bytes); });
    cutter.flush();
    if (next != missing.end()) fail("{} was cut short while read", name());
  }

  Producer produce_;
};

/// A shuffle has about eight such files in use at once.
void require_shelf_room(const Blob::Identity& identity, std::int64_t size, std::int64_t others,
                        const Shelf& shelf) {
  const auto room = shelf.limit() / 10 * 9;
  if (size + others > room && size > room / 8) {
    fail(
        "{} must be kept whole while it is read, and the disk cache of {} MB is too small for "
        "that; "
        "raise --disk-cache, or store the data uncompressed where it can be read in parts",
        identity.name, shelf.limit() / 1'000'000);
  }
}

}  // namespace

BlobPtr shelved(BlobPtr origin, std::shared_ptr<Shelf> shelf) {
  return std::make_shared<ShelvedBlob>(std::move(origin), std::move(shelf));
}

BlobPtr spilled(Blob::Identity identity, Producer produce, std::shared_ptr<Shelf> shelf,
                const std::shared_ptr<SpillRoom>& room, std::int64_t likely_size) {
  const std::string size_key = identity.version + " size";
  std::int64_t size = whole_number(shelf->get(size_key).value_or("")).value_or(0);
  if (size == 0) {
    std::string held;
    reserve_in_huge_pages(held, likely_size <= room->memory ? likely_size : 0);
    std::optional<Cutter> cutter;
    produce([&](std::string_view bytes) {
      size += std::ssize(bytes);
      if (!cutter) room->memory -= std::ssize(bytes);
      if (!cutter && room->memory < 0 && shelf->is_usable()) {
        cutter.emplace([&](std::int64_t piece, std::string_view content) {
          require_shelf_room(identity, size, room->spilled, *shelf);
          shelf->put(piece_key(identity, piece), content);
        });
        room->memory += size;
        cutter->add(std::exchange(held, {}));
      }
      if (cutter) return cutter->add(bytes);
      if (room->memory < 0 && -room->memory > memory_budget() / 4) {
        fail(
            "{} and its like take more than a quarter of this machine's memory, and there is no "
            "disk cache",
            identity.name);
      }
      held += bytes;
    });
    if (!cutter) {
      const BlobPtr blob = memory_blob(std::move(held), std::move(identity));
      return {blob.get(), [blob, room](const Blob*) { room->memory += blob->size(); }};
    }
    cutter->flush();
    shelf->put(size_key, std::to_string(size));
  }
  require_shelf_room(identity, size, room->spilled.fetch_add(size), *shelf);
  identity.is_slow = false;
  return std::make_shared<SpilledBlob>(std::move(identity), size, std::move(produce),
                                       std::move(shelf));
}

}  // namespace stoker
