#include <stoker/device/cuda/transfers.h>
#include <stoker/device/error.h>

namespace stoker::cuda {
namespace {

/// A block on loan from a pool.
template <class Mark>
class Loan : public Buffer {
 public:
  Loan(FencedPool<Mark>& pool, std::int64_t wanted) : pool_(pool), block_(pool.take(wanted)) {
    address = block_->memory->address;
    bytes = wanted;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (block_) pool_.give_back(std::move(block_));
  }

  const Event& last_use() const { return block_->last_use; }
  void mark_use(cudaStream_t stream) const {
    check(cudaEventRecord(last_use().get(), stream), "marking a transfer");
  }
  void order_before_later_work_in(cudaStream_t stream) const {
    check(cudaStreamWaitEvent(stream, last_use().get()), "ordering an upload");
  }

 protected:
  /// For a block whose last use is not known, and which nobody may have again.
  void lose() { std::ignore = block_.release(); }

 private:
  FencedPool<Mark>& pool_;
  std::unique_ptr<typename FencedPool<Mark>::Block> block_;
};

using Staging = Loan<SleepingEvent>;

/// Device memory that the copy stream fills and the compute stream then reads.
class Landing final : public Loan<Event>, public Fence {
 public:
  Landing(FencedPool<Event>& pool, std::int64_t wanted, const Context& context)
      : Loan(pool, wanted), context_(context) {}

  ~Landing() override {
    try {
      const CurrentDevice device(context_.index);
      // The mark must also cover an upload that nothing came to use.
      if (!has_arrived_) order_before_later_work_in(context_.stream.get());
      mark_use(context_.stream.get());
    } catch (const Error&) {
      lose();
    }
  }

  void order_before_later_work() override {
    const CurrentDevice device(context_.index);
    order_before_later_work_in(context_.stream.get());
    has_arrived_ = true;
  }

 private:
  const Context& context_;
  bool has_arrived_ = false;
};

class PinnedDownload final : public Download {
 public:
  PinnedDownload(std::shared_ptr<Buffer> staging, Context& context)
      : staging_(std::static_pointer_cast<Staging>(std::move(staging))), context_(context) {}

  bool is_done() override {
    const CurrentDevice device(context_.index);
    return staging_->last_use().is_done();
  }

  std::span<const std::byte> wait() override {
    const CurrentDevice device(context_.index);
    staging_->last_use().wait();
    context_.throw_if_index_was_bad();
    return {staging_->address, static_cast<std::size_t>(staging_->bytes)};
  }

 private:
  std::shared_ptr<Staging> staging_;
  Context& context_;
};

}  // namespace

Transfers::Transfers(Context& context)
    : context_(context),
      stream_(make_stream()),
      landing_memory_(context.index, stream_.get()),
      staging_(context.pinned),
      landing_(landing_memory_) {}

std::shared_ptr<Buffer> Transfers::allocate_staging(std::int64_t bytes) {
  const CurrentDevice device(context_.index);
  auto staging = std::make_shared<Staging>(staging_, bytes);
  // This also holds the workers back when the host runs far ahead of the GPU.
  staging->last_use().wait();
  return staging;
}

Upload Transfers::upload(const std::shared_ptr<Buffer>& staging) {
  const CurrentDevice device(context_.index);
  auto landing = std::make_shared<Landing>(landing_, staging->bytes, context_);
  landing->order_before_later_work_in(stream_.get());
  check(cudaMemcpyAsync(landing->address, staging->address, staging->bytes, cudaMemcpyHostToDevice,
                        stream_.get()),
        "uploading");
  landing->mark_use(stream_.get());
  static_cast<Staging&>(*staging).mark_use(stream_.get());
  return {landing, landing};
}

std::unique_ptr<Download> Transfers::download(Binding source, std::int64_t bytes) {
  auto staging = allocate_staging(bytes);
  const Session session(context_);
  check(cudaMemcpyAsync(staging->address, source.buffer->address + source.offset_bytes, bytes,
                        cudaMemcpyDeviceToHost, context_.stream.get()),
        "reading back");
  static_cast<Staging&>(*staging).mark_use(context_.stream.get());
  return std::make_unique<PinnedDownload>(std::move(staging), context_);
}

}  // namespace stoker::cuda
