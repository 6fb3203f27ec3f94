#include <stoker/device/cuda/uploader.h>

namespace stoker::cuda {
namespace {

/// A block on loan from a pool.
class Loan : public Buffer {
 public:
  Loan(FencedPool<Event>& pool, std::int64_t wanted) : pool_(pool), block_(pool.take(wanted)) {
    address = block_->memory->address;
    bytes = wanted;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { pool_.give_back(std::move(block_)); }

  cudaEvent_t last_use() const { return block_->last_use.get(); }

 private:
  FencedPool<Event>& pool_;
  std::unique_ptr<FencedPool<Event>::Block> block_;
};

/// Device memory that the copy stream fills and the compute stream then reads.
class Landing final : public Loan, public Fence {
 public:
  Landing(FencedPool<Event>& pool, std::int64_t wanted, cudaStream_t compute)
      : Loan(pool, wanted), compute_(compute) {}
  ~Landing() override { cudaEventRecord(last_use(), compute_); }

  void order_before_later_work() override {
    check(cudaStreamWaitEvent(compute_, last_use()), "ordering an upload");
  }

 private:
  cudaStream_t compute_;
};

}  // namespace

Uploader::Uploader(Context& context)
    : context_(context),
      stream_(make_stream()),
      landing_memory_(context.index, stream_.get()),
      staging_(context.pinned),
      landing_(landing_memory_) {}

std::shared_ptr<Buffer> Uploader::allocate_staging(std::int64_t bytes) {
  const CurrentDevice device(context_.index);
  auto staging = std::make_shared<Loan>(staging_, bytes);
  // This also holds the workers back when the host runs far ahead of the GPU.
  check(cudaEventSynchronize(staging->last_use()), "waiting for an upload");
  return staging;
}

Upload Uploader::upload(const std::shared_ptr<Buffer>& staging) {
  const CurrentDevice device(context_.index);
  auto landing = std::make_shared<Landing>(landing_, staging->bytes, context_.stream.get());
  check(cudaStreamWaitEvent(stream_.get(), landing->last_use()), "ordering an upload");
  check(cudaMemcpyAsync(landing->address, staging->address, staging->bytes, cudaMemcpyHostToDevice,
                        stream_.get()),
        "uploading");
  check(cudaEventRecord(landing->last_use(), stream_.get()), "marking an upload");
  check(cudaEventRecord(static_cast<Loan&>(*staging).last_use(), stream_.get()),
        "marking an upload");
  return {landing, landing};
}

}  // namespace stoker::cuda
