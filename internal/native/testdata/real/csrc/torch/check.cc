// A stand-in shim that works out, as it is loaded, whether it agrees with the real libtorch.
#include <ATen/Parallel.h>
#include <c10/util/Exception.h>
#include <omp.h>

#include <atomic>
#include <string>

#ifdef FORAGE_CUDA
#include <c10/cuda/CUDAFunctions.h>
#include <cuda_runtime_api.h>
#endif

// libtorch sets the count in its OpenMP runtime, and this file's parallel region reads its own.
static int team_size() {
  at::set_num_threads(3);
  std::atomic<int> members{0};
#pragma omp parallel
  members++;
  return members;
}

static int catches_errors() {
  try {
    TORCH_CHECK(false, std::string("crossed"));
  } catch (const c10::Error& e) {
    return e.msg() == "crossed";
  }
}

static int links_cuda() {
#ifdef FORAGE_CUDA
  return c10::cuda::device_count() >= 0 && std::string(cudaGetErrorName(cudaSuccess)) == "cudaSuccess";
#else
  return 0;
#endif
}

#pragma GCC visibility push(default)
extern "C" {
int threads = team_size();
int catches = catches_errors();
int cuda = links_cuda();
}
