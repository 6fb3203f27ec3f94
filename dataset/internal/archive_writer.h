#pragma once

#include <stoker/dataset/internal/files.h>

#include <exception>

struct archive;  // NOLINT(readability-identifier-naming): libarchive's.

namespace stoker {

/// An uncompressed tar or zip file that appears whole, on `commit`, or not at all. The same members
/// always give the same bytes.
class ArchiveWriter {
 public:
  enum class Kind : std::uint8_t { Tar, Zip };

  ArchiveWriter(const std::filesystem::path& path, Kind kind);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter();

  /// `write` must then be given exactly this many bytes.
  void begin_member(const std::string& name, std::int64_t bytes);
  void write(std::span<const std::byte> bytes);
  void commit();

  std::int64_t written() const { return written_; }

 private:
  void require(bool succeeded) const;

  AtomicFile file_;
  std::int64_t written_ = 0;
  std::exception_ptr error_;
  bool is_abandoned_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace stoker
