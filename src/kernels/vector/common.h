/* The vector types, for an instruction set that has defined LANES. Arithmetic, shifts and casts between the
 * types are the compiler's own operators. The header of each instruction set adds:
 *
 *   vec_fma(a, b, c)                a * b + c
 *   vec_max(a, b), vec_min(a, b)    b if it is NaN
 *   vec_sum(v), vec_peak(v)         across the lanes
 *   vec_zip(a, b, &low, &high)      a0 b0 a1 b1 ...
 *   vec_load_first, vec_store_first fewer than LANES floats; the other lanes read as 0
 *   TILE_ROWS(format), TILE_VECTORS   the register tile: at most 6 by 4
 *
 * With HAS_INTEGERS: vec_store_i16 and vec_store_i8, which round LANES floats; vec_dot_i16 and vec_dot_i8,
 * which add the dot product of each word of a and b to a lane of integers; I8_PEAK, if bytes must
 * stay under 127; and I8_OFFSET, which vec_dot_i8 wants added to each value of a. HAS_PAIRED(format) says
 * which paired formats are worth compiling. */
#pragma once

#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
/* For a loop whose count is a constant once its function is inlined. */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef uint16_t hvec __attribute__((vector_size(4 * LANES)));
typedef uint8_t bvec __attribute__((vector_size(4 * LANES)));

INLINE vec vec_all(float value) {
    return value - (vec){0};
}

/* The same for 32 bits of any meaning. */
INLINE vec vec_all_bits(const float *word) {
    uint32_t bits;
    memcpy(&bits, word, sizeof bits);
    return (vec)(bits + (uvec){0});
}

INLINE vec vec_load(const float *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void vec_store(float *to, vec v) {
    memcpy(to, &v, sizeof v);
}

INLINE vec vec_abs(vec v) {
    return (vec)((uvec)v & 0x7fffffffu);
}

INLINE vec vec_sqrt(vec v) {
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = __builtin_sqrtf(v[lane]);
    return v;
}
