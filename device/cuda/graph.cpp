#include <stoker/device/cuda/convolution.h>
#include <stoker/device/cuda/graph.h>
#include <stoker/device/error.h>
#include <stoker/device/internal/hazards.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

namespace stoker::cuda {
namespace {

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using Nodes = std::vector<cudaGraphNode_t>;

/// While it is open, a stream's work goes into a graph.
class Capture {
 public:
  explicit Capture(cudaStream_t queue) : stream_(queue) {
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "starting a capture");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    cudaGraph_t abandoned = nullptr;
    if (open_ && cudaStreamEndCapture(stream(), &abandoned) != cudaSuccess) cudaGetLastError();
    const Graph unused(abandoned);
  }

  cudaStream_t stream() const { return stream_; }

  /// The nodes that the next captured work would follow.
  Nodes tail() const {
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* nodes = nullptr;
    const cudaGraphEdgeData* edges =
        nullptr;  // Refused if a library made some and none is asked for.
    std::size_t count = 0;
    check(cudaStreamGetCaptureInfo(stream(), &status, nullptr, nullptr, &nodes, &edges, &count),
          "reading a capture");
    return {nodes, nodes + count};
  }

  void set_tail(Nodes nodes) const {
    std::ranges::sort(nodes);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    check(cudaStreamUpdateCaptureDependencies(stream(), nodes.data(), nullptr, nodes.size(),
                                              cudaStreamSetCaptureDependencies),
          "branching a capture");
  }

  GraphExec finish() {
    open_ = false;
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream(), &captured), "ending a capture");
    const Graph graph(captured);
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, captured, 0), "building a graph");
    return GraphExec(executable);
  }

 private:
  cudaStream_t stream_;
  bool open_ = true;
};

/// Gives a fixed address to each small input that keeps moving, such as a batch's labels, by
/// copying it before each run.
class SteadyInputs {
 public:
  explicit SteadyInputs(std::span<const Instruction> instructions) {
    for (const auto& instruction : instructions) {
      for (const auto& [buffer, layout] : instruction.inputs) {
        auto& bytes = inputs_[buffer].bytes;
        bytes = std::max(bytes, layout.offset_bytes() + layout.span_bytes());
      }
    }
    for (const auto& instruction : instructions) {
      for (const auto& output : instruction.outputs) inputs_.erase(output.buffer);
    }
    std::erase_if(inputs_, [](const auto& input) { return input.second.bytes > largest_copied; });
  }

  void steady(std::span<Binding> bindings, Context& context) {
    for (auto& [number, input] : inputs_) {
      const std::byte* address = bindings[number].buffer->address + bindings[number].offset_bytes;
      if (!input.copy) {
        input.seen.insert(address);
        if (input.seen.size() <= most_addresses) continue;
        input.copy = context.memory.allocate(input.bytes);
      }
      check(cudaMemcpyAsync(input.copy->address, address, input.bytes, cudaMemcpyDeviceToDevice,
                            context.stream.get()),
            "copying an input");
      bindings[number] = {input.copy.get()};
    }
  }

 private:
  static constexpr std::int64_t largest_copied = 1 << 20;
  static constexpr std::size_t most_addresses = 3;

  struct Input {
    std::int64_t bytes = 0;
    std::set<const std::byte*> seen;
    std::shared_ptr<Buffer> copy;
  };

  std::map<int, Input> inputs_;
};

/// A graph holds addresses. Pools hand out the same few again and again, so there is one graph for
/// each set of them that comes a second time, and no large input is ever copied into place.
class GraphExecutable final : public Executable {
 public:
  GraphExecutable(Context& context, std::vector<Instruction> instructions)
      : context_(context),
        instructions_(std::move(instructions)),
        scratch_(instructions_.size()),
        inputs_(instructions_) {}

  void run(std::span<const Binding> given) override {
    const Session session(context_);
    std::vector bindings(given.begin(), given.end());
    inputs_.steady(bindings, context_);
    if (graphs_.size() == most_graphs) graphs_.clear();
    addresses_.clear();
    for (const auto& [buffer, offset] : bindings) {
      addresses_.push_back(buffer != nullptr ? buffer->address + offset : nullptr);
    }
    const auto [entry, is_new] = graphs_.try_emplace(addresses_);
    if (!is_new && !entry->second) entry->second = try_capture(bindings);

    // The host waits here for a busy GPU. Further ahead, it would wait in the loader instead, for
    // buffers, and that would count as waiting for data.
    const Event& finished = runs_[run_count_++ % runs_.size()];
    finished.wait();
    if (!entry->second) {
      context_.launch_each(instructions_, bindings);
    } else {
      check(cudaGraphLaunch(entry->second.get(), context_.stream.get()), "launching a graph");
    }
    check(cudaEventRecord(finished.get(), context_.stream.get()), "marking a step");
  }

 private:
  static constexpr std::size_t most_graphs = 512;

  /// A host framework that waits for the whole GPU spoils any capture. The step then runs without a
  /// graph, which throws again if the error was the step's own.
  GraphExec try_capture(std::span<const Binding> bindings) {
    constexpr int most_failures = 16;
    try {
      return failed_captures_ < most_failures ? capture(bindings) : nullptr;
    } catch (const Error&) {
      ++failed_captures_;
      return nullptr;
    }
  }

  GraphExec capture(std::span<const Binding> bindings) {
    auto dependencies = find_dependencies(instructions_, bindings);
    Capture capture(context_.capture_stream.get());
    std::vector<Nodes> tails;
    std::optional<int> last_cudnn;
    Nodes all;
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
      // cuDNN promises nothing of calls on one handle that run side by side.
      if (uses_cudnn(instructions_[i].primitive, {instructions_[i], bindings})) {
        if (last_cudnn) dependencies[i].push_back(*last_cudnn);
        last_cudnn = i;
      }
      Nodes before;
      for (const int earlier : dependencies[i]) {
        before.insert(before.end(), tails[earlier].begin(), tails[earlier].end());
      }
      capture.set_tail(before);
      scratch_[i].turn = 0;
      dispatch(instructions_[i].primitive,
               {{instructions_[i], bindings}, context_, capture.stream(), scratch_[i]});
      tails.push_back(capture.tail());
      all.insert(all.end(), tails[i].begin(), tails[i].end());
    }
    capture.set_tail(all);
    return capture.finish();
  }

  Context& context_;
  std::vector<Instruction> instructions_;
  std::vector<ScratchBuffers> scratch_;
  SteadyInputs inputs_;
  std::map<std::vector<std::byte*>, GraphExec> graphs_;
  std::vector<std::byte*> addresses_;
  int failed_captures_ = 0;
  std::array<Event, 4> runs_;
  std::size_t run_count_ = 0;
};

}  // namespace

std::unique_ptr<Executable> make_graph(Context& context, std::vector<Instruction> instructions) {
  const CurrentDevice device(context.index);
  return std::make_unique<GraphExecutable>(context, std::move(instructions));
}

}  // namespace stoker::cuda
