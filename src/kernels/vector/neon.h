#pragma once

#define TILE_ROWS(format) ((format) == FORMAT_I16 ? 4 : 6)
#define TILE_VECTORS 4
#define HAS_INTEGERS 1
#define I8_OFFSET 0

#include "kernels/vector/four_lanes.h"

#include <arm_neon.h>

INLINE vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

INLINE vec vec_max(vec a, vec b) {
    return vmaxq_f32(a, b);
}

INLINE vec vec_min(vec a, vec b) {
    return vminq_f32(a, b);
}

INLINE float vec_peak(vec v) {
    return vmaxvq_f32(v);
}

INLINE void vec_store_i16(void *to, vec v) {
    vst1_s16(to, vqmovn_s32(vcvtnq_s32_f32(v)));
}

INLINE void vec_store_i8(void *to, vec v) {
    const int16x4_t narrow = vqmovn_s32(vcvtnq_s32_f32(v));
    const int8x8_t bytes = vqmovn_s16(vcombine_s16(narrow, narrow));
    memcpy(to, &bytes, LANES);
}

/* The halves of a and of b are split once for a whole row or column of the tile. */
INLINE vec vec_dot_i16(vec sum, vec a, vec b) {
    const int32x4_t low = vmlal_s16((int32x4_t)sum, vmovn_s32((int32x4_t)a), vmovn_s32((int32x4_t)b));
    return (vec)vmlal_s16(low, vshrn_n_s32((int32x4_t)a, 16), vshrn_n_s32((int32x4_t)b, 16));
}

/* Assembly, so that the rest of the file needs nothing past Armv8.0. */
INLINE vec vec_dot_i8(vec sum, vec a, vec b) {
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}
