// What the fused operators share. On float32 tensors each runs the kernels of simd.h or gpu.h,
// and otherwise its twin: the same mathematics in stock ATen operators, for any device.
#pragma once

#include <ATen/core/Tensor.h>
#include <omp.h>

#include "simd.h"
#include "tape.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace forage {

// The calling thread's kernels. Null selects the twins.
extern thread_local const simd::Kernels* kernels;

inline bool fusable(const at::Tensor& t) { return kernels && t.is_cpu() && t.scalar_type() == at::kFloat; }

// An uninitialised float32 tensor, made without the dispatcher.
at::Tensor blank(at::IntArrayRef shape);

// Adam's moments for a dead ReLU decay into denormal numbers, which some CPUs handle a hundred
// times more slowly. The kernels treat them as zero.
class FlushDenormals {
#ifdef __x86_64__
  const unsigned before_ = _mm_getcsr();

 public:
  FlushDenormals() { _mm_setcsr(before_ | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(before_); }
#endif
};

// Calls body(task) for each task, on libtorch's threads if `flops` in all repay waking them.
// No task's result may depend on which thread runs it, so the bits are the same for any count.
template <class F>
void parallel(int64_t tasks, int64_t flops, const F& body) {
  constexpr int64_t kWorthSharing = 2'000'000;
  if (tasks == 1 || flops < kWorthSharing || omp_get_max_threads() == 1) {
    const FlushDenormals flush;
    for (int64_t task = 0; task < tasks; task++) body(task);
    return;
  }
#pragma omp parallel
  {
    const FlushDenormals flush;
#pragma omp for schedule(static) nowait
    for (int64_t task = 0; task < tasks; task++) body(task);
  }
}

}  // namespace forage
