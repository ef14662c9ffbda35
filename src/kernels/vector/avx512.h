#pragma once

#define LANES 16
#define TILE_ROWS(format) (is_paired(format) ? 5 : 6)
#define TILE_VECTORS 4
#define HAS_INTEGERS 1
#define HAS_PAIRED(format) 1
#define I8_OFFSET 128

#include "kernels/vector/common.h"

#include <immintrin.h>

INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

INLINE vec vec_min(vec a, vec b) {
    return _mm512_min_ps(a, b);
}

INLINE float vec_sum(vec v) {
    return _mm512_reduce_add_ps(v);
}

INLINE float vec_peak(vec v) {
    return _mm512_reduce_max_ps(v);
}

INLINE void vec_zip(vec a, vec b, vec *low, vec *high) {
    const ivec order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    *low = _mm512_permutex2var_ps(a, (__m512i)order, b);
    *high = _mm512_permutex2var_ps(a, (__m512i)(order + 8), b);
}

INLINE vec vec_load_first(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
}

INLINE void vec_store_first(float *to, vec v, size_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), v);
}

INLINE void vec_store_i16(void *to, vec v) {
    _mm256_storeu_si256(to, _mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(v)));
}

INLINE void vec_store_i8(void *to, vec v) {
    _mm_storeu_si128(to, _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(v)));
}

/* These are assembly so that the rest of the file can run without VNNI. */

INLINE vec vec_dot_i16(vec sum, vec a, vec b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

INLINE vec vec_dot_i8(vec sum, vec a, vec b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
