// The CPU's counterpart of a CUDA graph: a list of kernels over memory that stays in place.
//
// For small networks, most of a step's time goes to the dispatcher, to autograd's bookkeeping and
// to allocation. A tape records one call below all three, backward pass included, and a replay
// runs only the arithmetic. It gives the same bits as a plain call.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace forage {

struct Tape {
  struct Entry {
    std::function<void()> work;
    std::vector<const c10::StorageImpl*> reads, writes;
    bool pure;  // what it writes follows from what it reads alone, and was not there before
  };
  std::vector<Entry> entries;
  std::vector<std::pair<c10::Storage, const void*>> held;  // with the address that the entries use
  std::vector<c10::VariableVersion> versions;              // of the tensors that are written in place
  std::vector<at::Tensor> workspaces;

  void add(at::TensorList reads, at::TensorList writes, bool pure, std::function<void()> work);
};

// The tape that the calling thread is recording, or null.
extern thread_local Tape* tape;

// Runs a kernel now and, if a tape is being recorded, in each of its replays. So `work` must
// capture by value, and touch no memory but that of the tensors named and of workspaces.
template <class F>
void launch(at::TensorList reads, at::TensorList writes, F work) {
  work();
  if (tape) tape->add(reads, writes, false, std::move(work));
}

// Memory for a kernel's own use. A tape hands the same block out again once it is released, as
// malloc would, so that replays keep to as little of the cache as plain calls do.
at::Tensor workspace(int64_t floats);

// A kernel that writes behind autograd's back must say so.
inline void mark_written(const at::Tensor& t) {
  t.unsafeGetTensorImpl()->bump_version();
  if (tape) tape->versions.push_back(t.unsafeGetTensorImpl()->version_counter());
}

}  // namespace forage
