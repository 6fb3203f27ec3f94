#include "support/support.h"

namespace stoker::test {
namespace {

TEST_CASE("a replay calls back as soon as a tensor is written, and never sooner") {
  const Tensor early = zeros({2}, DType::Float32, device());
  const Tensor late = zeros({}, DType::Float32, device());
  std::vector<Floats> seen;
  const auto look = [&] { seen.push_back({early[0].item(), early[1].item(), late.item()}); };
  RecordedStep step([&](const std::vector<Tensor>& inputs) {
    const Tensor total = sum(inputs[0]);
    const Tensor before = sum(early);
    late.copy_from(max(inputs[0]) + before);
    early[0].copy_from(total);
    early[1].fill(7);
    when_written(early, look);
    when_written(late, look);
    return std::vector<Tensor>{};
  });
  step({Tensor::from(Floats{1, 2}).to(device())});
  step({Tensor::from(Floats{3, 4}).to(device())});
  CHECK(seen == std::vector<Floats>{{3, 7, 0}, {3, 7, 2}, {7, 7, 2}, {7, 7, 14}});
}

}  // namespace
}  // namespace stoker::test
