#pragma once

#include <stoker/dataset/dataset.h>

#include <memory>
#include <string>

namespace stoker::cli {

/// XXH3 over the bytes of batches, in order: each field's, and then the indices as int64.
class Digest {
 public:
  Digest();
  ~Digest();

  void add(const RecordBatch& batch);
  void add(std::span<const std::byte> bytes);
  /// 16 hexadecimal digits.
  std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Tells one dataset from another, by its size and a spread of its samples.
std::string fingerprint(const Dataset& dataset);

}  // namespace stoker::cli
