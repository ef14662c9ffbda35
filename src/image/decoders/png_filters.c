#include "image/decoders/png_filters.h"

#include <string.h>

enum { NONE, SUB, UP, AVERAGE, PAETH };
enum { LANES = 8 }; /* a pixel has at most so many bytes */

typedef uint8_t bytes __attribute__((vector_size(LANES)));
typedef int16_t pixel __attribute__((vector_size(2 * LANES)));

static pixel load(const uint8_t *from) {
    bytes narrow;
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, pixel);
}

static pixel larger(pixel a, pixel b) {
    for (int i = 0; i < LANES; i++)
        a[i] = (int16_t)(a[i] > b[i] ? a[i] : b[i]);
    return a;
}

static pixel distance(pixel a, pixel b) {
    return larger(a - b, b - a);
}

static pixel choose(pixel mask, pixel yes, pixel no) {
    return (yes & mask) | (no & ~mask);
}

/* `change` plus whichever neighbour is nearest to left + above - corner. A tie goes to the earlier one. Each
 * pixel waits for the last, so the sums are made while the choice is. */
static pixel add_nearest(pixel change, pixel left, pixel above, pixel corner) {
    const pixel to_left = distance(above, corner), to_above = distance(left, corner),
                to_corner = distance(left, corner + corner - above);
    const pixel other = choose(to_above > to_corner, (change + corner) & 255, (change + above) & 255);
    return choose((to_left > to_above) | (to_left > to_corner), other, (change + left) & 255);
}

/* Lanes beyond the pixel hold rubbish, which the next pixel overwrites. */
static inline __attribute__((always_inline)) void
unfilter_row(int filter, const uint8_t *in, const uint8_t *last, size_t size, size_t step, uint8_t *out) {
    pixel left = {0}, corner = {0};
    for (size_t i = 0; i < size; i += step) {
        const pixel change = load(in + i), above = load(last + i);
        left = filter == PAETH     ? add_nearest(change, left, above, corner)
               : filter == AVERAGE ? (change + ((left + above) >> 1)) & 255
               : filter == UP      ? change + above
                                   : change + left;
        corner = above;
        const bytes narrow = __builtin_convertvector(left, bytes);
        memcpy(out + i, &narrow, sizeof narrow);
    }
}

bool png_unfilter(uint8_t *out, size_t size, size_t height, size_t step) {
    for (; height--; out += size) {
        const uint8_t filter = out[UNFILTER_MARGIN];
        *out++ = NONE;
        const uint8_t *in = out + UNFILTER_MARGIN, *last = out - size - 1;
        if (filter == NONE)
            memmove(out, in, size);
        else if (filter == SUB)
            unfilter_row(SUB, in, last, size, step, out);
        else if (filter == UP)
            unfilter_row(UP, in, last, size, LANES, out);
        else if (filter == AVERAGE)
            unfilter_row(AVERAGE, in, last, size, step, out);
        else if (filter == PAETH)
            unfilter_row(PAETH, in, last, size, step, out);
        else
            return false;
    }
    return true;
}
