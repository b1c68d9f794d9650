#ifdef FORAGE_CUDA
#include "branches.h"

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>

#include <map>

#include "observer.h"
#include "order.h"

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

// A graph holds on to tensors up to this size.
constexpr size_t kMostKeptBytes = 8 << 20;

class Branches {
  Order order_;
  std::vector<Nodes> last_;  // the final kernels of each task
  std::map<const c10::StorageImpl*, c10::Storage> kept_;
  std::map<const c10::StorageImpl*, WeakStorage> overwritten_;
  bool met_large_ = false;

  // Also keeps the small ones, as Order requires.
  Order::Blocks blocks_of(at::TensorList tensors) {
    Order::Blocks blocks;
    for (const Tensor& t : tensors) {
      if (!on_gpu(t)) continue;
      const c10::StorageImpl* id = t.storage().unsafeGetStorageImpl();
      const bool large = t.storage().nbytes() > kMostKeptBytes;
      if (!large) kept_.try_emplace(id, t.storage());
      met_large_ = met_large_ || large;
      blocks.push_back({id, large});
    }
    return blocks;
  }

 public:
  // `work` returns the tensors that it made. Unless it is `contained`, it may touch other memory than theirs and that named.
  void add(at::TensorList reads, at::TensorList writes, bool contained, c10::function_ref<std::vector<Tensor>()> work) {
    Order::Task task = order_.plan(blocks_of(reads), blocks_of(writes), contained);
    Nodes earlier;
    for (const size_t i : task.waits) earlier.insert(earlier.end(), last_[i].begin(), last_[i].end());
    await(earlier);
    const Nodes before = awaited();
    const int64_t freed = blocks_freed();
    std::vector<Tensor> written = work();
    const Nodes after = awaited();
    if (after == before) return;  // it started no kernel, as a view does not

    last_.push_back(after);
    written.insert(written.end(), writes.begin(), writes.end());
    order_.add(std::move(task), blocks_of(reads), blocks_of(written), blocks_freed() != freed);
    for (const Tensor& t : writes) {
      if (on_gpu(t)) overwritten_.try_emplace(t.storage().unsafeGetStorageImpl(), t.storage().getWeakStorageImpl());
    }
  }

  std::vector<WeakStorage> to_check() const {
    std::vector<WeakStorage> storages;
    if (!met_large_) return storages;
    for (const auto& entry : overwritten_) storages.push_back(entry.second);
    return storages;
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

std::vector<WeakStorage> branches_end() {
  observe(nullptr);
  const std::unique_ptr<Branches> ended = std::move(branches);
  return ended ? ended->to_check() : std::vector<WeakStorage>();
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
