/* What NEON and plain C share. */
#pragma once

#define LANES 4

#include "kernels/vector/common.h"

INLINE float vec_sum(vec v) {
    return (v[0] + v[2]) + (v[1] + v[3]);
}

INLINE void vec_zip(vec a, vec b, vec *low, vec *high) {
    *low = (vec)(uvec){((uvec)a)[0], ((uvec)b)[0], ((uvec)a)[1], ((uvec)b)[1]};
    *high = (vec)(uvec){((uvec)a)[2], ((uvec)b)[2], ((uvec)a)[3], ((uvec)b)[3]};
}

INLINE vec vec_load_first(const float *from, size_t count) {
    vec v = {0};
    memcpy(&v, from, count * sizeof(float));
    return v;
}

INLINE void vec_store_first(float *to, vec v, size_t count) {
    memcpy(to, &v, count * sizeof(float));
}
