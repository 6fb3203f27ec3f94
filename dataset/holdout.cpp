#include <stoker/dataset/holdout.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <cmath>
#include <cstring>
#include <map>

namespace stoker {

std::vector<std::int64_t> read_labels(const Dataset& dataset) {
  const Field& field = dataset.field("label");
  if (field.shape.count() != 1 || is_floating(field.dtype)) {
    fail("the data has {}, and a label must be one integer", field);
  }
  struct Labels final : RowSink {
    bool wants(std::size_t field) const override { return field == wanted; }
    void put(std::size_t field, std::size_t row, const std::byte* value) override {
      if (field == wanted) std::memcpy(data + row * size, value, size);
    }
    std::size_t wanted = 0;
    std::size_t size = 0;
    std::byte* data = nullptr;
  };
  const Tensor labels = empty({dataset.size()}, field.dtype);
  Labels sink;
  sink.wanted = dataset.field_number("label");
  sink.size = field.bytes();
  sink.data = labels.bytes().data();
  dataset.source().read(arange(dataset.size()).data<std::int64_t>(), sink, {});
  return labels.to_vector<std::int64_t>();
}

Holdout stratified_holdout(const Dataset& dataset, double share, std::uint64_t seed) {
  if (!(share >= 0 && share <= 1)) fail("the share to hold out is {}, not from 0 to 1", share);
  struct Quota {
    std::int64_t left = 0;
    std::int64_t wanted = 0;
  };
  const auto labels = read_labels(dataset);
  std::map<std::int64_t, Quota> quotas;
  for (const auto label : labels) ++quotas[label].left;
  for (auto& [label, quota] : quotas) {
    quota.wanted = std::min(std::lround(share * static_cast<double>(quota.left)), quota.left - 1);
  }
  Holdout holdout;
  Random random(seed);
  for (std::int64_t i = 0; i < std::ssize(labels); ++i) {
    auto& quota = quotas[labels[i]];
    const bool held = random.below(quota.left--) < quota.wanted;
    quota.wanted -= held ? 1 : 0;
    (held ? holdout.held_out : holdout.kept).push_back(i);
  }
  return holdout;
}

}  // namespace stoker
