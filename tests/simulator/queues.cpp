#include "queues.h"

#include <cuda.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>
#include <set>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
struct CUgraphNode_st : std::enable_shared_from_this<CUgraphNode_st> {
  std::function<void()> action;
  std::vector<std::shared_ptr<CUgraphNode_st>> after;
  bool is_done = false;
};

using Task = std::shared_ptr<CUgraphNode_st>;

struct CUgraph_st {
  std::vector<Task> tasks;  // Each comes after those that it follows.
};

struct CUgraphExec_st {
  int gpu;
  std::vector<Task> tasks;
};

struct CUstream_st {
  int gpu;
  std::vector<Task> tail = {};
  std::unique_ptr<CUgraph_st> capture = {};
  std::vector<cudaGraphNode_t> shown_tail = {};
};

struct CUevent_st {
  int gpu;
  std::vector<Task> tail = {};
};

namespace simulator {
namespace {

thread_local int current = 0;

/// Never destroyed, since workers may run on while a program exits.
struct Queues {
  std::recursive_mutex mutex;
  std::mt19937 random;
  std::set<cudaStream_t> streams;
  std::array<bool, gpu_count> is_in_use{};
}& queues = *new Queues;

bool one_time_in(unsigned times) { return queues.random() % times == 0; }

void complete(std::vector<Task> tasks) {
  for (std::ranges::shuffle(tasks, queues.random); !tasks.empty();) {
    const Task task = tasks.back();
    if (!task->after.empty()) {
      std::ranges::shuffle(task->after, queues.random);
      std::ranges::move(std::exchange(task->after, {}), std::back_inserter(tasks));
      continue;
    }
    if (!std::exchange(task->is_done, true)) std::exchange(task->action, nullptr)();
    tasks.pop_back();
  }
}

void run_graph(const std::vector<Task>& originals) {
  std::map<Task, Task> copy_of;
  std::vector<Task> copies;
  for (const Task& original : originals) {
    const Task& copy = copies.emplace_back(std::make_shared<CUgraphNode_st>(*original));
    for (Task& earlier : copy->after) earlier = copy_of.at(earlier);
    copy_of[original] = copy;
  }
  complete(copies);
}

/// Makes one call under the lock, unless a real one would be refused.
template <class Call>
cudaError_t if_valid(bool is_valid, const Call& call) {
  if (!is_valid) return cudaErrorInvalidResourceHandle;
  const std::scoped_lock lock(queues.mutex);
  call();
  return cudaSuccess;
}

}  // namespace

int current_gpu() { return current; }

cudaError_t enqueue(cudaStream_t stream, std::function<void()> action) {
  return if_valid(stream != nullptr && stream->gpu == current, [&] {
    const auto task = std::make_shared<CUgraphNode_st>();
    task->action = std::move(action);
    task->after = std::exchange(stream->tail, {task});
    if (stream->capture) {
      stream->capture->tasks.push_back(task);
    } else if (one_time_in(32)) {
      complete({task});
    }
  });
}

void finish(int gpu) {
  const std::scoped_lock lock(queues.mutex);
  std::vector<Task> tails;
  for (const auto* stream : queues.streams) {
    if (stream->gpu != gpu || stream->capture) continue;
    std::ranges::copy(stream->tail, std::back_inserter(tails));
  }
  complete(tails);
}

}  // namespace simulator

using namespace simulator;

cudaError_t cudaGetDevice(int* device) {
  *device = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  // For a test that the program leaves the first GPU alone.
  if (device == 0 && std::getenv("SIMULATED_GPU_0_IS_TAKEN") != nullptr) std::abort();
  return if_valid(device >= 0 && device < gpu_count,
                  [&] { queues.is_in_use.at(current = device) = true; });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* /*symbol*/, void** funcPtr, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  decltype(&cuDevicePrimaryCtxGetState) get_state = [](CUdevice gpu, unsigned*, int* is_active) {
    if_valid(true, [&] { *is_active = queues.is_in_use.at(gpu) ? 1 : 0; });
    return CUDA_SUCCESS;
  };
  *funcPtr = reinterpret_cast<void*>(get_state);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  finish(current);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  return if_valid(true, [&] { queues.streams.insert(*pStream = new CUstream_st{current}); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return if_valid(!stream->capture, [&] {
    complete(stream->tail);
    queues.streams.erase(stream);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return if_valid(!stream->capture, [&] { complete(stream->tail); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return if_valid(!stream->capture,
                  [&] { std::ranges::copy(event->tail, std::back_inserter(stream->tail)); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{current};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return if_valid(true, [&] { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return if_valid(event->gpu == stream->gpu, [&] { event->tail = stream->tail; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return if_valid(true, [&] { complete(event->tail); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const std::scoped_lock lock(queues.mutex);
  if (one_time_in(4)) complete(event->tail);
  return std::ranges::all_of(event->tail, &CUgraphNode_st::is_done) ? cudaSuccess
                                                                    : cudaErrorNotReady;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return if_valid(!stream->capture, [&] {
    complete(std::exchange(stream->tail, {}));
    stream->capture = std::make_unique<CUgraph_st>();
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                     cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* /*id_out*/, cudaGraph_t* /*graph_out*/,
                                     const cudaGraphNode_t** dependencies_out,
                                     const cudaGraphEdgeData** /*edgeData_out*/,
                                     std::size_t* numDependencies_out) {
  return if_valid(stream->capture != nullptr, [&] {
    stream->shown_tail.clear();
    for (const Task& task : stream->tail) stream->shown_tail.push_back(task.get());
    *captureStatus_out = cudaStreamCaptureStatusActive;
    *dependencies_out = stream->shown_tail.data();
    *numDependencies_out = stream->shown_tail.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData* /*dependencyData*/,
                                                std::size_t numDependencies, unsigned flags) {
  return if_valid(stream->capture && flags == cudaStreamSetCaptureDependencies, [&] {
    stream->tail.clear();
    for (std::size_t i = 0; i < numDependencies; ++i) {
      stream->tail.push_back(dependencies[i]->shared_from_this());
    }
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  const std::scoped_lock lock(queues.mutex);
  stream->tail.clear();
  auto graph = std::move(stream->capture);
  // As if another thread had waited for the whole GPU.
  *pGraph = one_time_in(16) ? nullptr : graph.release();
  return *pGraph != nullptr ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *pGraphExec = new CUgraphExec_st{current, graph->tasks};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  if (graphExec->gpu != current) return cudaErrorInvalidResourceHandle;
  return enqueue(stream, [tasks = graphExec->tasks] { run_graph(tasks); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return if_valid(true, [&] { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return if_valid(true, [&] { delete graphExec; });
}
// NOLINTEND(readability-identifier-naming)
