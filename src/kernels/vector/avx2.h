/* AVX2 with FMA, and with HAS_VNNI also AVX-VNNI. */
#pragma once

#define LANES 8
#define TILE_ROWS(format) (is_paired(format) ? 4 : (format) == FORMAT_I8 && !HAS_VNNI ? 5 : 6)
#define TILE_VECTORS 2
#define HAS_INTEGERS 1
#define I8_OFFSET (HAS_VNNI ? 128 : 90)
#define I8_PEAK (HAS_VNNI ? 127 : 90)
#define HAS_PAIRED(format) (HAS_VNNI || (format) == FORMAT_F32_PAIRED)

#include "kernels/vector/common.h"

#include <immintrin.h>

INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

INLINE vec vec_min(vec a, vec b) {
    return _mm256_min_ps(a, b);
}

INLINE float vec_sum(vec v) {
    v += _mm256_permute2f128_ps(v, v, 1);
    v += _mm256_permute_ps(v, 0x4e);
    return v[0] + v[1];
}

INLINE float vec_peak(vec v) {
    v = vec_max(v, _mm256_permute2f128_ps(v, v, 1));
    v = vec_max(v, _mm256_permute_ps(v, 0x4e));
    return vec_max(v, _mm256_permute_ps(v, 0xb1))[0];
}

INLINE void vec_zip(vec a, vec b, vec *low, vec *high) {
    const vec first = _mm256_unpacklo_ps(a, b), second = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(first, second, 0x20);
    *high = _mm256_permute2f128_ps(first, second, 0x31);
}

INLINE __m256i first_lanes(size_t count) {
    return (__m256i)((ivec){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count);
}

INLINE vec vec_load_first(const float *from, size_t count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void vec_store_first(float *to, vec v, size_t count) {
    _mm256_maskstore_ps(to, first_lanes(count), v);
}

INLINE __m128i round_to_i16(vec v) {
    const __m256i wide = _mm256_cvtps_epi32(v);
    return _mm_packs_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
}

INLINE void vec_store_i16(void *to, vec v) {
    _mm_storeu_si128(to, round_to_i16(v));
}

INLINE void vec_store_i8(void *to, vec v) {
    const __m128i narrow = round_to_i16(v);
    _mm_storel_epi64(to, _mm_packs_epi16(narrow, narrow));
}

#if HAS_VNNI
/* The braces ask for the encoding of AVX-VNNI, not that of AVX-512. */
INLINE vec vec_dot_i16(vec sum, vec a, vec b) {
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

INLINE vec vec_dot_i8(vec sum, vec a, vec b) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}
#else
/* Assembly because, given intrinsics, the compiler makes all the products first and spills the sums. */
INLINE vec vec_dot_i16(vec sum, vec a, vec b) {
    vec product;
    __asm__ volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sum), "=x"(product) : "x"(a), "x"(b));
    return sum;
}

/* The byte product saturates at 16 bits, which two inputs of 180 and weights of 90 stay within. */
INLINE vec vec_dot_i8(vec sum, vec a, vec b) {
    vec product;
    __asm__ volatile("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(product)
                     : "x"(a), "x"(b), "x"(_mm256_set1_epi16(1)));
    return sum;
}
#endif
