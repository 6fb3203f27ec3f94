#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/tensor/internal/recorder.h>
#include <stoker/tensor/internal/state.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

namespace stoker {
namespace detail {

/// One operation in the graph that `backward` walks.
struct Node {
  struct Watched {
    std::weak_ptr<Storage> storage;
    std::uint64_t version;
  };

  std::uint64_t sequence = 0;  // Greater than those of the nodes that it depends on.
  std::vector<Tensor> inputs;
  std::vector<Watched> watched;
  Backward backward;

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Unlinks its ancestors in a loop: recursion would overflow the stack on a long chain.
  ~Node() {  // NOLINT(bugprone-exception-escape): only if no memory is left.
    backward = nullptr;
    auto pending = std::move(inputs);
    while (!pending.empty()) {
      const Tensor tensor = std::move(pending.back());
      pending.pop_back();
      const auto& node = tensor.state()->node;
      if (tensor.state().use_count() != 1 || node.use_count() != 1) continue;
      node->backward = nullptr;
      std::ranges::move(node->inputs, std::back_inserter(pending));
      node->inputs.clear();
    }
  }
};

}  // namespace detail

using namespace detail;

namespace {

thread_local bool enabled = true;

void require_matching(const Tensor& tensor, const Tensor& gradient) {
  if (gradient.shape() != tensor.shape() || gradient.device() != tensor.device()) {
    fail("a gradient of shape {} on {} does not fit its tensor of shape {} on {}", gradient.shape(),
         gradient.device(), tensor.shape(), tensor.device());
  }
  require_dtype("gradient", gradient);
}

/// Runs nodes from the newest to the oldest, so gradients are always summed in the same order.
class BackwardPass {
 public:
  void send(const Tensor& tensor, const Tensor& gradient) {
    require_matching(tensor, gradient);
    const auto& node = tensor.state()->node;
    if (!node) {
      add_to_leaf(tensor, gradient);
      return;
    }
    auto& [target, total] = waiting_[node->sequence];
    target = node;
    total = total.defined() ? total + gradient : gradient;
  }

  void run() {
    while (!waiting_.empty()) {
      const auto [node, gradient] = std::move(waiting_.extract(waiting_.begin()).mapped());
      check_usable(*node);
      const auto gradients = std::exchange(node->backward, nullptr)(gradient);
      const auto inputs = std::exchange(node->inputs, {});
      if (gradients.size() != inputs.size()) {
        fail("backward: an operation of {} inputs gave {} gradients", inputs.size(),
             gradients.size());
      }
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].requires_grad() && gradients[i].defined()) send(inputs[i], gradients[i]);
      }
    }
  }

 private:
  static void check_usable(const Node& node) {
    if (!node.backward) {
      fail("backward: this graph was freed by an earlier call; run the forward pass again");
    }
    for (const auto& [weak, version] : node.watched) {
      if (const auto storage = weak.lock(); storage && storage->version != version) {
        fail("backward: a tensor was changed in place after the forward pass; change a clone");
      }
    }
  }

  /// A leaf gets memory of its own, laid out like itself, so that it can be changed in place.
  /// In a recorded step, fusion removes the copy.
  static void add_to_leaf(const Tensor& leaf, const Tensor& gradient) {
    const Tensor before = leaf.grad();
    const Tensor total = allocate_like(leaf.layout(), DType::Float32, leaf.device());
    leaf.set_grad(total.copy_from(before.defined() ? before + gradient : gradient));
  }

  std::map<std::uint64_t, std::pair<std::shared_ptr<Node>, Tensor>, std::greater<>> waiting_;
};

}  // namespace

NoGrad::NoGrad() : was_enabled_(std::exchange(enabled, false)) {}

NoGrad::~NoGrad() { enabled = was_enabled_; }

bool gradients_enabled() { return enabled; }

Tensor with_gradient(const Tensor& result, const std::vector<Tensor>& inputs, Backward backward) {
  static std::atomic<std::uint64_t> next_sequence = 0;
  if (!enabled || std::ranges::none_of(inputs, &Tensor::requires_grad)) return result;
  auto node = std::make_shared<Node>();
  node->sequence = next_sequence++;
  node->inputs = inputs;
  node->backward = std::move(backward);
  const auto& shared = result.state()->storage;
  const auto watch = [&](const auto& storage) {
    node->watched.push_back({storage, storage->version});
  };
  // A view keeps no values of its own, so it stays right whatever is written to its memory.
  if (shared != inputs.front().state()->storage) watch(shared);
  for (const auto& input : inputs) {
    if (input.state()->storage != shared) watch(input.state()->storage);
  }
  // A new handle: `backward` may hold `result`, and would then hold its own node.
  Tensor tracked = result.detach();
  tracked.state()->requires_grad = true;
  tracked.state()->node = std::move(node);
  return tracked;
}

bool Tensor::requires_grad() const {
  if (auto* recorder = Recorder::current(); recorder != nullptr && state()->storage->buffer) {
    recorder->depend_on({state_, &state_->requires_grad});
  }
  return state()->requires_grad;
}

const Tensor& Tensor::set_requires_grad(bool required) const {
  if (state()->node) fail("set_requires_grad: the tensor is a computed one; detach it first");
  if (required) require_dtype("set_requires_grad", *this);
  state_->requires_grad = required;
  return *this;
}

Tensor Tensor::grad() const {
  if (auto* recorder = Recorder::current()) return recorder->read_gradient(*this);
  return state()->grad;
}

void Tensor::set_grad(const Tensor& gradient) const {
  if (gradient.defined()) require_matching(*this, gradient);
  const Tensor value = gradient.defined() ? gradient.detach() : Tensor();
  if (auto* recorder = Recorder::current()) {
    recorder->write_gradient(*this, value);
  } else {
    state()->grad = value;
  }
}

void Tensor::backward(const Tensor& gradient) const {
  if (!requires_grad()) fail("backward: the tensor depends on nothing that requires a gradient");
  if (!gradient.defined() && count() != 1) {
    fail("backward: the shape is {}; reduce it to one element or pass a gradient", shape());
  }
  const NoGrad no_grad;
  BackwardPass pass;
  pass.send(*this, gradient.defined() ? gradient : ones(shape(), DType::Float32, device()));
  pass.run();
}

}  // namespace stoker
