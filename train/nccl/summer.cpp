#include <stoker/device/cuda/runtime.h>
#include <stoker/device/internal/environment.h>
#include <stoker/tensor/internal/state.h>
#include <stoker/train/parallel/summer.h>

#include <nccl.h>

#include <deque>
#include <set>

namespace stoker::cuda {
namespace {

void check_nccl(ncclResult_t status, const char* what) {
  if (status != ncclSuccess)
    fail("NCCL failed while {}: {}; NCCL_DEBUG=WARN tells more", what, ncclGetErrorString(status));
}

int index_of(Device device) {
  return device.backend().dlpack_device().value_or(DlpackDevice{}).number;
}

/// One GPU's part. Its sums run on a stream of their own, which events order with the back end's.
struct Lane {
  explicit Lane(Device gpu) : device(gpu), index(index_of(gpu)) {}

  Device device;
  int index;
  Stream sums = make_stream();
  /// Follows the back end. `sums` cannot, since it would then wait for later buckets too.
  Stream marks = make_stream();
  std::deque<Event> marked;
  std::vector<Tensor> buckets;
  Owned<ncclComm_t, ncclCommAbort> ring;  // Unlike ncclCommDestroy, it waits for no dead rank.
};

ForeignStream foreign(const Stream& stream) {
  return reinterpret_cast<std::uintptr_t>(stream.get());
}

class NcclSummer final : public Summer {
 public:
  NcclSummer(const std::vector<Device>& devices, const Ranks& ranks) {
    ncclUniqueId id{};
    if (ranks.is_first()) check_nccl(ncclGetUniqueId(&id), "starting");
    id = ranks.gather(id).front();
    const auto count = static_cast<int>(devices.size());
    std::vector<ncclComm_t> rings(count);
    check_nccl(ncclGroupStart(), "connecting the GPUs");
    for (int i = 0; i < count; ++i) {
      const CurrentDevice current(index_of(devices[i]));
      lanes_.emplace_back(devices[i]);
      check_nccl(ncclCommInitRank(&rings[i], ranks.size() * count, id, ranks.rank() * count + i),
                 "connecting the GPUs");
    }
    check_nccl(ncclGroupEnd(), "connecting the GPUs");
    for (int i = 0; i < count; ++i) lanes_[i].ring.reset(rings[i]);
  }

  std::string_view name() const override { return "NCCL"; }

  void offer(int device, const Tensor& bucket) override {
    Lane& lane = lanes_[device];
    const auto number = lane.buckets.size();
    lane.buckets.push_back(bucket);
    {
      const CurrentDevice current(lane.index);
      if (number == lane.marked.size()) lane.marked.emplace_back();
      lane.device.backend().hand_over(foreign(lane.marks));
      check(cudaEventRecord(lane.marked[number].get(), lane.marks.get()), "marking a bucket");
      if (&lane != &lanes_.back()) return;
    }
    start_sum(number);
  }

  void finish() override {
    for (Lane& lane : lanes_) {
      lane.device.backend().take_back(foreign(lane.sums));
      lane.buckets.clear();
      ncclResult_t status = ncclSuccess;
      check_nccl(ncclCommGetAsyncError(lane.ring.get(), &status), "summing gradients");
      check_nccl(status, "summing gradients");
    }
  }

 private:
  /// One thread's calls for several GPUs must be a group, or the first would wait for the rest.
  void start_sum(std::size_t number) {
    check_nccl(ncclGroupStart(), "summing gradients");
    for (const Lane& lane : lanes_) {
      const CurrentDevice current(lane.index);
      const Tensor& bucket = lane.buckets[number];
      void* values = bucket.state()->storage->buffer->address + bucket.layout().offset_bytes();
      check(cudaStreamWaitEvent(lane.sums.get(), lane.marked[number].get()),
            "waiting for a bucket");
      check_nccl(ncclAllReduce(values, values, bucket.count(), ncclFloat, ncclSum, lane.ring.get(),
                               lane.sums.get()),
                 "summing gradients");
    }
    check_nccl(ncclGroupEnd(), "summing gradients");
  }

  std::deque<Lane> lanes_;
};

/// NCCL refuses two ranks on one GPU, unless NCCL_HOSTID tells it that they are on two machines.
bool share_a_gpu(const std::vector<Device>& devices, const Ranks& ranks) {
  std::set<std::string> gpus;
  for (const Device device : devices) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index_of(device)), "telling the GPUs apart");
    gpus.insert_range(ranks.gather(std::string(std::from_range, properties.uuid.bytes) +
                                   environment("NCCL_HOSTID")));
  }
  return gpus.size() < devices.size() * ranks.size();
}

}  // namespace
}  // namespace stoker::cuda

/// Null if NCCL cannot serve these devices.
extern "C" [[gnu::visibility("default")]] stoker::Summer* stoker_make_nccl(
    const std::vector<stoker::Device>& devices, const stoker::Ranks& ranks) {
  using namespace stoker::cuda;
  return share_a_gpu(devices, ranks) ? nullptr : new NcclSummer(devices, ranks);
}
