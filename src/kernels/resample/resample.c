/* The plain C tier, shaped for the compiler's vectoriser, and the choice of tier. */
#include "kernels/resample/resample.h"

#include "base/cpu.h"

static rgbx to_byte(int32_t sum) {
    const int32_t value = (sum + (1 << (RESAMPLE_BITS - 1))) >> RESAMPLE_BITS;
    return (rgbx)(value < 0 ? 0 : value > 255 ? 255 : value);
}

static void blend(const resample_taps *taps, rgbx *const *lines, size_t begin, size_t end, rgbx *out) {
    for (size_t x = begin; x < end; x += RESAMPLE_BLOCK) {
        int32_t red[RESAMPLE_BLOCK] = {0}, green[RESAMPLE_BLOCK] = {0}, blue[RESAMPLE_BLOCK] = {0};
        for (size_t tap = 0; tap < taps->count; tap++) {
            const rgbx *line = lines[taps->first + tap] + x;
            const int32_t weight = taps->high[tap] * (1 << RESAMPLE_LOW_BITS) + taps->low[tap];
#pragma GCC unroll 4 /* unrolled whole, it would be vectorised along the taps */
            for (size_t i = 0; i < RESAMPLE_BLOCK; i++) {
                red[i] += (int32_t)(line[i] & 255) * weight;
                green[i] += (int32_t)(line[i] >> 8 & 255) * weight;
                blue[i] += (int32_t)(line[i] >> 16 & 255) * weight;
            }
        }
        for (size_t i = 0; i < RESAMPLE_BLOCK; i++)
            out[x + i] = to_byte(red[i]) | to_byte(green[i]) << 8 | to_byte(blue[i]) << 16;
    }
}

static void transpose(rgbx *const *from, size_t from_x, rgbx *const *to, size_t to_x) {
    for (size_t j = 0; j < RESAMPLE_BLOCK; j++)
        for (size_t i = 0; i < RESAMPLE_BLOCK; i++)
            to[i][to_x + j] = from[j][from_x + i];
}

const resample_kernels resample_generic = {blend, transpose};

const resample_kernels *resample_choose(unsigned features) {
#if defined(__x86_64__)
    if (features & CPU_AVX512)
        return &resample_avx512;
    if (features & CPU_AVX2)
        return &resample_avx2;
#endif
    (void)features;
    return &resample_generic;
}
