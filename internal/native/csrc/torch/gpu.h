// The fused operators on a GPU.
#pragma once

#include <ATen/core/Tensor.h>

#include "gpu_kernels.cuh"
#include "simd.h"

namespace forage::gpu {

// Whether the kernels can take a float32 tensor. The first call for a GPU compiles them.
bool fusable(const at::Tensor& t);

// Starts a kernel of gpu_kernels.cuh on the current stream, on a grid of `across` by `down` blocks.
// It must touch no memory but that of the tensors named.
void launch(const char* kernel, int64_t across, int64_t down, const void* arguments, at::TensorList reads, at::TensorList writes);

inline int64_t blocks_for(int64_t items, int64_t each) { return (items + each - 1) / each; }

// The operands of a network are its parameters and then its inputs, as in mlp.cc.

// Whether a network and its batch are small enough for the kernels.
bool suits(at::TensorList operands, at::IntArrayRef sizes);

// Returns the output, in the given shape. If `saved` is given, it receives what backward needs.
at::Tensor forward(at::TensorList operands, at::IntArrayRef sizes, simd::Activation activation, at::IntArrayRef shape, at::Tensor* saved);

// Returns the gradients of the wanted operands.
std::vector<at::Tensor> backward(at::TensorList operands, at::IntArrayRef sizes, const at::Tensor& saved, const at::Tensor& gradient,
                                 c10::ArrayRef<bool> wanted);

}  // namespace forage::gpu
