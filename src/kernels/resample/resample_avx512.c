#include "kernels/resample/resample.h"

#include <immintrin.h>

typedef __m512i vec;
enum { LANES = 16 };
#define V(name) _mm512_##name

static inline vec join_halves(vec a, vec b) {
    return _mm512_mask_blend_epi16(0xaaaaaaaa, a, b);
}

static inline vec load_quads(rgbx *const *from, size_t x) {
    vec quads = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(from[0] + x)));
    quads = _mm512_inserti32x4(quads, _mm_loadu_si128((const void *)(from[4] + x)), 1);
    quads = _mm512_inserti32x4(quads, _mm_loadu_si128((const void *)(from[8] + x)), 2);
    return _mm512_inserti32x4(quads, _mm_loadu_si128((const void *)(from[12] + x)), 3);
}

#include "kernels/resample/body.h"

const resample_kernels resample_avx512 = {blend, transpose};
