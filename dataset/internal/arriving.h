#pragma once

#include <stoker/dataset/record.h>

namespace stoker {

/// A batch whose uploads may still be under way.
struct Arriving {
  RecordBatch batch;
  std::vector<std::shared_ptr<Fence>> fences;

  /// Starts one, and gives the memory that it fills.
  std::shared_ptr<Buffer> upload(const std::shared_ptr<Buffer>& staging, Device device);
  /// Starts one with a copy of every field that is on the CPU, and puts the copies in their place.
  void upload_host_fields(Device device);
  /// Makes the device's later work wait for them. It is for the thread that will use the batch.
  void arrive();
};

}  // namespace stoker
