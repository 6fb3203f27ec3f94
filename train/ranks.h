#pragma once

#include <stoker/tensor/tensor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace stoker {

/// How the processes of a job reach each other. Every rank makes the same calls in the same order.
class Transport {
 public:
  struct Place {
    int rank = 0;
    int size = 1;
    int local_rank = 0;  // Among those on this machine.
  };

  virtual ~Transport() = default;

  virtual Place place() const = 0;
  /// `all` gets each rank's `own`, which are equally long.
  virtual void gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// From rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// By the end of `finish_sums`, the values (contiguous float32 on the CPU) are their sums over
  /// the ranks, with the same bits on each.
  virtual void start_sum(const Tensor& values) = 0;
  virtual void finish_sums() = 0;
};

/// A copyable handle on the processes that train one model together. All but the first five methods
/// wait for every rank to make the same call.
class Ranks {
 public:
  /// This process alone.
  Ranks() = default;
  explicit Ranks(std::shared_ptr<Transport> transport);
  /// Those that mpirun or srun started, or this process alone if neither did. A rank that is silent
  /// for $STOKER_RANK_TIMEOUT seconds (60) then ends the whole job.
  static Ranks launched();

  int rank() const { return place_.rank; }
  int size() const { return place_.size; }
  int local_rank() const { return place_.local_rank; }
  bool is_first() const { return rank() == 0; }
  /// Null if this process is alone.
  Transport* transport() const { return transport_.get(); }

  /// Each rank's, in their order.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> gather(const T& own) const {
    std::vector<T> all(size(), own);
    if (transport_)
      transport_->gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }
  std::vector<std::string> gather(const std::string& own) const;
  /// On the CPU. Those that are not defined are left out.
  std::vector<Tensor> gather(const Tensor& own) const;

  bool any(bool own) const;
  void wait_for_all() const { any(false); }
  /// Rank 0's.
  std::string broadcast(std::string text) const;
  /// Gives each rank's tensor, on any device, the values of rank 0's.
  void broadcast(const Tensor& tensor) const;

 private:
  std::shared_ptr<Transport> transport_;
  Transport::Place place_;
};

}  // namespace stoker
