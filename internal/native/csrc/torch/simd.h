// The SIMD kernels, free of libtorch. One table per instruction set is chosen at run time.
//
// A network's activations are held as panels: 64 rows of the batch, stored feature by feature,
// so that vectors run along the batch. Weights are only ever broadcast. They therefore keep
// PyTorch's [outputs, inputs] layout, need no packing or transposing in either direction, and a
// layer with 1 output or 17 inputs fills the vectors as well as a square one.
#pragma once

#include <cstdint>

namespace forage::simd {

constexpr int64_t kPanel = 64;

enum class Activation { kNone, kRelu, kTanh, kSilu, kElu };

// Panels of one layer for consecutive blocks of the batch, `stride` floats apart.
struct Panels {
  const float* data;
  int64_t stride;
};

// The numbers of one Adam step that all weights share.
struct AdamStep {
  float beta1, beta2, one_minus_beta1, one_minus_beta2, epsilon;
  float size;      // rate / (1 - beta1^t)
  float unbias;    // 1 / sqrt(1 - beta2^t)
  float keep;      // 1 - rate * weight decay
};

struct Kernels {
  // y = f(w x + bias). SiLU is left to the next kernel.
  void (*forward)(const float* w, const float* bias, int64_t outputs, int64_t inputs, const float* x, Activation f, float* y);
  // Applies SiLU to n numbers. Its slopes do not follow from its results, so they may be saved too.
  void (*silu)(int64_t n, float* y, float* slopes);
  // dx = w' dy, times the slope of the f that gave x. For SiLU, x is those slopes.
  void (*backward)(const float* w, int64_t outputs, int64_t inputs, const float* dy, const float* x, Activation f, float* dx);
  // Up to 64 columns of dw = dy x', over `count` panels. A whole row of dw has `inputs` numbers.
  void (*weight_gradient)(Panels dy, Panels x, int64_t count, int64_t outputs, int64_t columns, int64_t inputs, float* dw);
  // The row sums of dy, over `count` panels.
  void (*bias_gradient)(Panels dy, int64_t count, int64_t outputs, float* dbias);
  // Turns up to 64 rows of `width` floats into a panel, padded with zeros.
  void (*to_panel)(const float* rows, int64_t count, int64_t width, float* panel);
  void (*tanh)(const float* x, int64_t n, float* y);
  void (*adam)(const AdamStep& step, const float* gradient, int64_t n, float* weights, float* mean, float* square);
  // target += rate (source - target).
  void (*move_toward)(const float* source, float rate, int64_t n, float* target);
  // Runs `rounds` rounds of independent multiply-adds in registers; returns the operations done.
  double (*multiply_adds)(int64_t rounds);
};

// Each is null where the CPU or the compiler lacks the instruction set.
const Kernels* avx2();
const Kernels* avx512();

}  // namespace forage::simd
