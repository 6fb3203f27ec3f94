#include <stoker/device/internal/optional_module.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/readback.h>
#include <stoker/train/parallel/summer.h>

#include <algorithm>

namespace stoker {
namespace {

class HostSummer final : public Summer {
 public:
  HostSummer(const std::vector<Device>& devices, Ranks ranks)
      : ranks_(std::move(ranks)),
        offers_(devices.size()),
        sums_in_place_(devices == std::vector{Device()}) {}

  std::string_view name() const override { return "the host"; }

  void offer(int device, const Tensor& bucket) override {
    if (sums_in_place_) return start_sum(bucket);
    offers_[device].push_back(
        {bucket, bucket.device().is_cpu() ? std::nullopt : std::optional(Readback(bucket))});
  }

  void finish() override {
    std::vector<Tensor> totals;
    for (std::size_t i = 0; i < offers_[0].size(); ++i) {
      const Tensor& total = totals.emplace_back(offers_[0][i].on_host());
      for (const auto& others : std::span(offers_).subspan(1)) total += others[i].on_host();
      start_sum(total);
    }
    if (auto* transport = ranks_.transport()) transport->finish_sums();

    for (auto& offers : offers_) {
      for (std::size_t i = 0; i < offers.size(); ++i) {
        if (offers[i].bucket.state() != totals[i].state()) offers[i].bucket.copy_from(totals[i]);
      }
      offers.clear();
    }
  }

 private:
  struct Offer {
    Tensor bucket;
    std::optional<Readback> arriving;

    Tensor on_host() const { return arriving ? arriving->get() : bucket; }
  };

  void start_sum(const Tensor& values) {
    if (auto* transport = ranks_.transport()) transport->start_sum(values);
  }

  Ranks ranks_;
  std::vector<std::vector<Offer>> offers_;

  bool sums_in_place_;
};

}  // namespace

std::unique_ptr<Summer> Summer::make(const std::vector<Device>& devices, const Ranks& ranks) {
  const auto is_gpu = [](Device device) { return to_string(device).starts_with("cuda:"); };
  if (!ranks.any(!std::ranges::all_of(devices, is_gpu) || !has_module("nccl"))) {
    using Make = Summer*(const std::vector<Device>&, const Ranks&);
    if (auto* nccl = load_module<Make>("nccl", "stoker_make_nccl")(devices, ranks))
      return std::unique_ptr<Summer>(nccl);
  }
  return std::make_unique<HostSummer>(devices, ranks);
}

}  // namespace stoker
