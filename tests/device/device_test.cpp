#include "support/spy_backend.h"
#include "support/support.h"

#include <omp.h>

#include <sstream>
#include <unordered_set>

namespace stoker::test {
namespace {

TEST_CASE("a device is a value") {
  const Device spy = SpyBackend::on(Device());
  CHECK(Device("cpu") == Device());
  CHECK(Device("spy") == spy);
  CHECK(spy != Device());
  CHECK(std::unordered_set{Device(), Device("cpu"), spy, Device("spy")}.size() == 2);
  std::ostringstream text;
  text << Device() << ' ' << Device("spy");
  CHECK(text.str() == "cpu spy:cpu");
  CHECK(&spy.as<SpyBackend>() == &spy.backend());
  CHECK_ERROR(Device().as<SpyBackend>(), "device cpu has another type");
}

TEST_CASE("a wrong device is named, with the choices") {
  CHECK_ERROR(Device("gpu"), "unknown device 'gpu'; the kinds are cpu, cuda");
  CHECK_ERROR(Device("cuda:99"), "cuda");
  CHECK_ERROR(register_backend("cpu", {}), "'cpu' is taken");
}

TEST_CASE("a back end from outside the library computes, differentiates and replays") {
  const Device spy = SpyBackend::on(Device());
  std::vector<std::string_view> seen;
  spy.as<SpyBackend>().watch = [&](const Instruction& i) { seen.push_back(name_of(i.primitive)); };

  const Tensor x = Tensor::from({1.0F, 2.0F, 3.0F}).set_requires_grad();
  const Tensor there = x.to(spy);
  sum(there * there).backward();
  CHECK(x.grad().device() == Device());
  CHECK(x.grad().to_vector() == Floats{2, 4, 6});
  CHECK_ERROR(x + there, "on cpu and on spy:cpu");
  CHECK_ERROR(there.data<float>(), "the tensor is on spy:cpu");

  RecordedStep step([](const auto& in) { return std::vector{sum(in[0] * 2 + 1)}; });
  seen.clear();
  CHECK(step({there.detach()})[0].item() == 15);
  CHECK(seen == std::vector<std::string_view>{"Map", "Reduce"});
  spy.as<SpyBackend>().watch = nullptr;
}

TEST_CASE("kernels leave the host program's OpenMP setting alone") {
  const Threads one(1);
  omp_set_num_threads(7);
  matmul(ones({9, 9}), ones({9, 9}));
  conv2d(ones({1, 2, 5, 5}), ones({2, 2, 3, 3}));
  CHECK(omp_get_max_threads() == 7);
}

}  // namespace
}  // namespace stoker::test
