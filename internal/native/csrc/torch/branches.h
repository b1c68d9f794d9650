// Lets the kernels of a CUDA graph run side by side.
//
// Capturing a stream gives a chain, in which each kernel waits for the one before. Small kernels
// leave most of a GPU idle, so here each waits only for those whose memory it touches. The kernels
// are the same, and so are the bits.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

namespace forage {

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

// These go inside the capture of the current stream. If the graph has a large tensor (see order.h),
// the second returns the memory that it writes in place, by which its replays can be checked.
void branches_begin();
std::vector<WeakStorage> branches_end();

// Calls `launch`, whose kernels touch no memory but that of the tensors named.
void on_branch(at::TensorList reads, at::TensorList writes, c10::function_ref<void()> launch);

}  // namespace forage
