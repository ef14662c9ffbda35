/* The vector tiers' loops. The including file defines:
 *   vec, LANES          a vector, and the pixels in it
 *   V(name)             its intrinsic of that name
 *   join_halves(a, b)   in each lane, the low 16 bits of a and the high 16 of b
 *   load_quads(from, x) four pixels from each of from[0], from[4]... */
#pragma once

#include "kernels/resample/resample.h"

#include <string.h>

/* Dozens of lines are read side by side, which is more than the hardware's prefetcher follows. */
enum { PREFETCH_PIXELS = 96 };

enum { HIGH_BITS = RESAMPLE_BITS - RESAMPLE_LOW_BITS };

typedef struct channel_sum {
    vec low, high;
} channel_sum;

static inline vec load(const rgbx *pixels) {
    vec value;
    memcpy(&value, pixels, sizeof value);
    return value;
}

static inline void store(rgbx *pixels, vec value) {
    memcpy(pixels, &value, sizeof value);
}

static inline vec weight_pair(const int16_t *weights) {
    int32_t pair;
    memcpy(&pair, weights, sizeof pair);
    return V(set1_epi32)(pair);
}

/* `samples` has two 16-bit values a lane, one from each of two lines. */
static inline void add_pair(channel_sum *sum, vec samples, vec low, vec high) {
    sum->low = V(add_epi32)(sum->low, V(madd_epi16)(samples, low));
    sum->high = V(add_epi32)(sum->high, V(madd_epi16)(samples, high));
}

static inline vec to_byte(channel_sum sum) {
    const vec total = V(add_epi32)(sum.high, V(srai_epi32)(sum.low, RESAMPLE_LOW_BITS));
    const vec value = V(srai_epi32)(total, HIGH_BITS);
    return V(min_epi32)(V(max_epi32)(value, V(set1_epi32)(0)), V(set1_epi32)(255));
}

static void blend(const resample_taps *taps, rgbx *const *lines, size_t begin, size_t end, rgbx *out) {
    const vec low_bytes = V(set1_epi16)(0xff);
    const channel_sum start = {V(set1_epi32)(0), V(set1_epi32)(1 << (HIGH_BITS - 1))}; /* a half, to round */
    const resample_taps own = *taps;
    lines += own.first;
    for (size_t x = begin; x < end; x += LANES) {
        channel_sum red = start, green = start, blue = start;
        for (size_t tap = 0; tap < own.count; tap += 2) {
            const vec a = load(lines[tap] + x), b = load(lines[tap + 1] + x);
            if (end - x > PREFETCH_PIXELS) {
                __builtin_prefetch(lines[tap] + x + PREFETCH_PIXELS);
                __builtin_prefetch(lines[tap + 1] + x + PREFETCH_PIXELS);
            }
            const vec low = weight_pair(own.low + tap), high = weight_pair(own.high + tap);
            const vec red_green = join_halves(a, V(slli_epi32)(b, 16));
            const vec blue_spare = join_halves(V(srli_epi32)(a, 16), b);
            add_pair(&red, red_green & low_bytes, low, high);
            add_pair(&green, V(srli_epi16)(red_green, 8), low, high);
            add_pair(&blue, blue_spare & low_bytes, low, high);
        }
        store(out + x, to_byte(red) | V(slli_epi32)(to_byte(green), 8) | V(slli_epi32)(to_byte(blue), 16));
    }
}

static void transpose(rgbx *const *from, size_t from_x, rgbx *const *to, size_t to_x) {
    for (size_t j = 0; j < RESAMPLE_BLOCK; j += LANES) {
        rgbx *lines[LANES];
        for (size_t i = 0; i < LANES; i++) {
            lines[i] = from[j + i];
            __builtin_prefetch(lines[i] + from_x + 2 * RESAMPLE_BLOCK);
        }
        for (size_t i = 0; i < RESAMPLE_BLOCK; i += 4) {
            const vec a = load_quads(lines, from_x + i), b = load_quads(lines + 1, from_x + i);
            const vec c = load_quads(lines + 2, from_x + i), d = load_quads(lines + 3, from_x + i);
            const vec ab_low = V(unpacklo_epi32)(a, b), ab_high = V(unpackhi_epi32)(a, b);
            const vec cd_low = V(unpacklo_epi32)(c, d), cd_high = V(unpackhi_epi32)(c, d);
            store(to[i] + to_x + j, V(unpacklo_epi64)(ab_low, cd_low));
            store(to[i + 1] + to_x + j, V(unpackhi_epi64)(ab_low, cd_low));
            store(to[i + 2] + to_x + j, V(unpacklo_epi64)(ab_high, cd_high));
            store(to[i + 3] + to_x + j, V(unpackhi_epi64)(ab_high, cd_high));
        }
    }
}
