// g++'s AddressSanitizer does not see masked loads and stores, with which the kernels handle the ends
// of rows. asan.py puts this before every source file, so that each first reads its lanes one by one.
#pragma once
#ifdef __cplusplus
#include <immintrin.h>

__attribute__((noinline)) inline void touch_lanes(const void* first, unsigned mask) {
  for (; mask; mask &= mask - 1) {
    volatile float lane = static_cast<const volatile float*>(first)[__builtin_ctz(mask)];
    (void)lane;
  }
}

#define SIGNS(mask) _mm256_movemask_ps(_mm256_castsi256_ps(mask))
#define _mm256_maskload_ps(p, mask) (touch_lanes(p, SIGNS(mask)), _mm256_maskload_ps(p, mask))
#define _mm256_maskstore_ps(p, mask, v) (touch_lanes(p, SIGNS(mask)), _mm256_maskstore_ps(p, mask, v))
#define _mm512_maskz_loadu_ps(mask, p) (touch_lanes(p, mask), _mm512_maskz_loadu_ps(mask, p))
#define _mm512_mask_loadu_ps(others, mask, p) (touch_lanes(p, mask), _mm512_mask_loadu_ps(others, mask, p))
#define _mm512_mask_storeu_ps(p, mask, v) (touch_lanes(p, mask), _mm512_mask_storeu_ps(p, mask, v))
#endif
