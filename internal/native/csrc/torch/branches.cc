#ifdef FORAGE_CUDA
#include "branches.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>

#include <map>
#include <set>

#include "observer.h"

namespace forage {
namespace {

using at::Tensor;
using Nodes = std::vector<cudaGraphNode_t>;

// What the stream's next kernel will wait for.
Nodes awaited() {
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t* nodes = nullptr;
  size_t count = 0;
#if CUDART_VERSION >= 13000
  C10_CUDA_CHECK(cudaStreamGetCaptureInfo(c10::cuda::getCurrentCUDAStream(), &status, nullptr, nullptr, &nodes, nullptr, &count));
#else
  C10_CUDA_CHECK(cudaStreamGetCaptureInfo(c10::cuda::getCurrentCUDAStream(), &status, nullptr, nullptr, &nodes, &count));
#endif
  return Nodes(nodes, nodes + count);
}

void await(Nodes nodes) {
#if CUDART_VERSION >= 13000
  C10_CUDA_CHECK(cudaStreamUpdateCaptureDependencies(c10::cuda::getCurrentCUDAStream(), nodes.data(), nullptr, nodes.size(), cudaStreamSetCaptureDependencies));
#else
  C10_CUDA_CHECK(cudaStreamUpdateCaptureDependencies(c10::cuda::getCurrentCUDAStream(), nodes.data(), nodes.size(), cudaStreamSetCaptureDependencies));
#endif
}

int64_t blocks_freed() { return c10::cuda::CUDACachingAllocator::getDeviceStats(c10::cuda::current_device()).allocation[0].freed; }

bool on_gpu(const Tensor& t) { return t.defined() && t.is_cuda(); }

// The allocator hands freed memory out again at once, which is safe only in a chain. So small tensors
// are kept until the capture ends. Work on a large one fills the GPU anyway, and is a barrier.
bool large(const Tensor& t) { return on_gpu(t) && t.storage().nbytes() > (8 << 20); }

class Branches {
  // The kernels of one operator.
  struct Task {
    Nodes last;
    std::vector<bool> follows;  // for each earlier task, whether this one waits for it, however indirectly
  };
  struct Memory {
    c10::Storage kept;
    std::set<size_t> writer, users;  // the last task to write it, and all that have touched it since then
  };
  std::vector<Task> tasks_;
  std::map<const c10::StorageImpl*, Memory> memories_;
  std::set<const c10::StorageImpl*> written_;  // among the large tensors
  std::set<size_t> barriers_;                  // which every later task waits for
  size_t last_alone_ = 0;                      // the newest task that waits for every earlier one

  Memory& memory(const Tensor& t) { return memories_.try_emplace(t.storage().unsafeGetStorageImpl(), Memory{t.storage()}).first->second; }

  // Makes the next kernel wait for the tasks, by as few edges as will do.
  Task after(const std::set<size_t>& earlier) {
    Task next{{}, std::vector<bool>(tasks_.size())};
    for (auto i = earlier.rbegin(); i != earlier.rend(); ++i) {
      if (next.follows[*i]) continue;
      const Task& task = tasks_[*i];
      next.last.insert(next.last.end(), task.last.begin(), task.last.end());
      next.follows[*i] = true;
      for (size_t j = 0; j < *i; j++) next.follows[j] = next.follows[j] || task.follows[j];
    }
    await(next.last);
    next.last = awaited();
    return next;
  }

 public:
  // `work` returns the tensors that it made. Unless it is `contained`, it may touch other memory than theirs and that named.
  void add(at::TensorList reads, at::TensorList writes, bool contained, c10::function_ref<std::vector<Tensor>()> work) {
    const auto small = [](const Tensor& t) { return on_gpu(t) && !large(t); };
    // A dataset is large, but only ever read.
    bool alone = !contained || std::any_of(writes.begin(), writes.end(), large) ||
                 std::any_of(reads.begin(), reads.end(), [&](const Tensor& t) { return large(t) && written_.count(t.storage().unsafeGetStorageImpl()); });
    std::set<size_t> earlier = barriers_;
    for (const Tensor& t : reads) {
      if (small(t)) earlier.insert(memory(t).writer.begin(), memory(t).writer.end());
    }
    for (const Tensor& t : writes) {
      if (small(t)) earlier.insert(memory(t).users.begin(), memory(t).users.end());
    }
    for (size_t i = last_alone_; alone && i < tasks_.size(); i++) earlier.insert(i);

    Task task = after(earlier);
    const int64_t freed = blocks_freed();
    std::vector<Tensor> made = work();
    const Nodes last = awaited();
    if (last == task.last) return;  // it started no kernel, as a view does not
    task.last = last;
    const size_t index = tasks_.size();
    tasks_.push_back(std::move(task));

    made.insert(made.end(), writes.begin(), writes.end());
    if (alone) {
      barriers_.clear();
      last_alone_ = index;
    }
    if (alone || blocks_freed() != freed || std::any_of(made.begin(), made.end(), large)) barriers_.insert(index);
    for (const Tensor& t : reads) {
      if (small(t)) memory(t).users.insert(index);
    }
    for (const Tensor& t : made) {
      if (small(t)) memory(t).writer = memory(t).users = {index};
      if (large(t)) written_.insert(t.storage().unsafeGetStorageImpl());
    }
  }
};

thread_local std::unique_ptr<Branches> branches;

// Others may share something that their arguments do not show, such as cuBLAS's workspace.
bool contained(const Call& call) {
  return call.op.hasTag(at::Tag::pointwise) ||
         call.is_among({"aten::sum", "aten::mean", "aten::amin", "aten::amax", "aten::min", "aten::max", "aten::argmax", "aten::cat", "aten::stack", "aten::copy_",
                        "aten::_to_copy", "aten::fill_", "aten::zero_", "aten::zeros", "aten::scalar_tensor", "aten::full", "aten::new_zeros", "aten::ones_like", "aten::zeros_like",
                        "aten::randn", "aten::randint", "aten::uniform_", "aten::gather", "aten::index_select", "aten::slice_backward",
                        "aten::select_backward", "aten::mse_loss", "aten::mse_loss_backward", "aten::leaky_relu", "aten::leaky_relu_backward",
                        "aten::softplus", "aten::softplus_backward", "aten::_softmax", "aten::_log_softmax", "aten::_log_softmax_backward_data"});
}

}  // namespace

void branches_begin() {
  branches = std::make_unique<Branches>();
  observe([](Call& call, c10::function_ref<std::vector<Tensor>()> run) { branches->add(call.reads, call.written, contained(call), run); });
}

void branches_end() {
  observe(nullptr);
  branches.reset();
}

void on_branch(at::TensorList reads, at::TensorList writes, c10::function_ref<void()> launch) {
  if (!branches) return launch();
  branches->add(reads, writes, true, [&] {
    launch();
    return std::vector<Tensor>();
  });
}

}  // namespace forage
#endif
