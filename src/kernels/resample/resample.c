/* The plain C tier, shaped for the compiler's vectoriser, and the choice of tier. */
#include "kernels/resample/resample.h"

#include "base/cpu.h"

enum { BLOCK_BYTES = RESAMPLE_BLOCK * sizeof(rgbx) };

static void blend(const resample_taps *taps, rgbx *const *lines, size_t begin, size_t end, rgbx *out) {
    for (size_t x = begin; x < end; x += RESAMPLE_BLOCK) {
        int32_t low[BLOCK_BYTES] = {0}, high[BLOCK_BYTES] = {0};
        for (size_t tap = 0; tap < taps->count; tap++) {
            const uint8_t *bytes = (const uint8_t *)(lines[taps->first + tap] + x);
            for (size_t i = 0; i < BLOCK_BYTES; i++) {
                low[i] += bytes[i] * taps->low[tap];
                high[i] += bytes[i] * taps->high[tap];
            }
        }
        uint8_t *blended = (uint8_t *)(out + x);
        for (size_t i = 0; i < BLOCK_BYTES; i++) {
            const int32_t sum = high[i] + (low[i] >> RESAMPLE_LOW_BITS);
            const int32_t value = (sum + RESAMPLE_HALF) >> RESAMPLE_HIGH_BITS;
            blended[i] = (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
        }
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
