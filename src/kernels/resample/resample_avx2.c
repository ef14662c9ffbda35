#include "kernels/resample/resample.h"

#include <immintrin.h>

typedef __m256i vec;
enum { LANES = 8 };
#define V(name) _mm256_##name

static inline vec join_halves(vec a, vec b) {
    return _mm256_blend_epi16(a, b, 0xaa);
}

static inline vec load_quads(rgbx *const *from, size_t x) {
    return _mm256_loadu2_m128i((const void *)(from[4] + x), (const void *)(from[0] + x));
}

#include "kernels/resample/body.h"

const resample_kernels resample_avx2 = {blend, transpose};
