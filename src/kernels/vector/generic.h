/* No intrinsics: the compiler maps these to whatever the target has. */
#pragma once

#define TILE_ROWS(format) 4
#define TILE_VECTORS 2

#include "kernels/vector/four_lanes.h"

INLINE vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

INLINE vec vec_choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec vec_max(vec a, vec b) {
    return vec_choose(a > b, a, b);
}

INLINE vec vec_min(vec a, vec b) {
    return vec_choose(a < b, a, b);
}

INLINE float vec_peak(vec v) {
    v = vec_max(v, (vec){v[2], v[3], v[0], v[1]});
    return v[0] > v[1] ? v[0] : v[1];
}
