// CUDA devices, streams, generators and graphs. This is host code only: it needs no nvcc.
#include <torch/library.h>

#ifdef FORAGE_CUDA
#include <ATen/Context.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>

#include "branches.h"

namespace forage {
namespace {

// The number of GPUs and, if there is none, the reason.
std::tuple<int64_t, std::string> cuda_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return {count, "no GPU is visible; check CUDA_VISIBLE_DEVICES, and that the job asked for one"};
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver) {
    return {0, c10::str("there is no NVIDIA driver, or it is too old for CUDA ", CUDART_VERSION / 1000, ".", CUDART_VERSION % 1000 / 10)};
  }
  return {0, cudaGetErrorString(status)};
}

std::string cuda_name(int64_t index) {
  cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
  return properties.name;
}

// Capture is not allowed on the default stream. A session does all its work on one stream of its
// own, so its tensors need no synchronising between streams, and cuBLAS has made that stream's
// workspace by the time a step is captured.
int64_t cuda_stream(int64_t index) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  return c10::cuda::getStreamFromPool(false, index).id();
}

void cuda_enter(int64_t index, int64_t stream, bool tf32) {
  c10::cuda::set_device(index);
  C10_CUDA_CHECK(cudaSetDevice(index));  // gives the thread a context, which gpu.cc needs
  c10::cuda::setCurrentCUDAStream(c10::cuda::CUDAStream::unpack3(stream, index, at::kCUDA));
  at::globalContext().setAllowTF32CuBLAS(tf32);
  at::globalContext().setAllowTF32CuDNN(tf32);
}

void cuda_wait() { c10::cuda::getCurrentCUDAStream().synchronize(); }

int64_t cuda_free_bytes() {
  c10::cuda::CUDACachingAllocator::emptyCache();
  size_t free = 0, total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

at::Generator cuda_generator(int64_t seed) {
  at::Generator g = at::cuda::detail::createCUDAGenerator(c10::cuda::current_device());
  g.set_current_seed(seed);
  return g;
}

at::cuda::CUDAGraph* graph_at(int64_t address) { return reinterpret_cast<at::cuda::CUDAGraph*>(address); }

int64_t graph_new() { return reinterpret_cast<int64_t>(new at::cuda::CUDAGraph); }

// Before each replay, a graph hands its registered generators' seeds and offsets to the kernels,
// and advances them as the plain step would.
void graph_register(int64_t graph, at::Generator g) { graph_at(graph)->register_generator_state(g); }

// Each graph has a private memory pool, since steps replay in any order. Thread-local mode leaves
// other sessions of the process free to allocate meanwhile.
void graph_begin(int64_t graph) {
  cuda_wait();
  graph_at(graph)->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  branches_begin();
}

void graph_end(int64_t graph) {
  branches_end();
  graph_at(graph)->capture_end();
}

void graph_replay(int64_t graph) { graph_at(graph)->replay(); }

void graph_free(int64_t graph) {
  const std::unique_ptr<at::cuda::CUDAGraph> owned(graph_at(graph));
  cuda_wait();  // a replay may still be using the pool
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(forage, m) {
  m.def("cuda_count", cuda_count);
  m.def("cuda_name", cuda_name);
  m.def("cuda_stream", cuda_stream);
  m.def("cuda_enter", cuda_enter);
  m.def("cuda_wait", cuda_wait);
  m.def("cuda_free_bytes", cuda_free_bytes);
  m.def("cuda_generator", cuda_generator);
  m.def("graph_new", graph_new);
  m.def("graph_register", graph_register);
  m.def("graph_begin", graph_begin);
  m.def("graph_end", graph_end);
  m.def("graph_replay", graph_replay);
  m.def("graph_free", graph_free);
}

}  // namespace forage
#else
TORCH_LIBRARY_FRAGMENT(forage, m) {
  m.def("cuda_count", []() -> std::tuple<int64_t, std::string> { return {0, "libtorch was set up without CUDA; run `forage setup --cuda`"}; });
}
#endif
