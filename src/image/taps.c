/* The order of the floating-point operations is Pillow's: another could change a weight's last bit. */
#include "image/taps.h"

#include <math.h>

typedef struct window {
    image_filter filter;
    size_t source;
    double scale, stretch, support;
    double *values; /* scratch for one output */
} window;

static double filter_at(image_filter filter, double x) {
    const double a = -0.5;
    x = fabs(x);
    if (filter == FILTER_BILINEAR)
        return x < 1 ? 1 - x : 0;
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

/* `low` and `high` come zeroed. */
static resample_taps weigh(const window *shape, size_t output, bool mirrored, int16_t *low, int16_t *high) {
    const double centre = ((double)output + 0.5) * shape->scale, step = 1 / shape->stretch;
    const double left = centre - shape->support + 0.5;
    size_t first = left > 0 ? (size_t)left : 0;
    size_t count = size_min((size_t)(centre + shape->support + 0.5), shape->source) - first;
    double *values = shape->values, total = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = filter_at(shape->filter, ((double)(first + i) - centre + 0.5) * step);
        total += values[i];
    }
    /* Without its zeros, an axis that keeps its size has one tap, and is copied. */
    for (; count > 1 && values[0] == 0; count--, first++)
        values++;
    while (count > 1 && values[count - 1] == 0)
        count--;
    for (size_t i = 0; i < count; i++) {
        const double value = values[mirrored ? count - 1 - i : i] / total;
        const int32_t weight = (int32_t)(value * (1 << RESAMPLE_BITS) + copysign(0.5, value));
        low[i] = (int16_t)(weight & ((1 << RESAMPLE_LOW_BITS) - 1));
        high[i] = (int16_t)(weight >> RESAMPLE_LOW_BITS);
    }
    return (resample_taps){mirrored ? shape->source - first - count : first, count, low, high};
}

bool taps_plan(const extent *axis, image_filter filter, bool mirrored, arena *scratch, tap_table *table) {
    window shape = {filter, axis->source, .scale = (double)axis->source / (double)axis->resized};
    shape.stretch = fmax(shape.scale, 1);
    shape.support = shape.stretch * (filter == FILTER_BICUBIC ? 2 : 1);
    const size_t count = extent_kept(axis), skipped = axis->offset > 0 ? (size_t)axis->offset : 0;
    const size_t reach = round_up(size_min(2 * (size_t)ceil(shape.support) + 1, axis->source), 2);

    *table = (tap_table){ARENA_NEW(scratch, resample_taps, count), count, axis->source, 0, reach};
    shape.values = ARENA_NEW(scratch, double, reach);
    int16_t *weights = arena_zeroed(scratch, count, 2 * reach * sizeof *weights);
    if (!table->outputs || !shape.values || !weights)
        return false;
    for (size_t i = 0; i < count; i++, weights += 2 * reach) {
        const size_t output = skipped + (mirrored ? count - 1 - i : i);
        const resample_taps taps = weigh(&shape, output, mirrored, weights, weights + reach);
        table->outputs[i] = taps;
        table->begin = size_min(table->begin, taps.first);
        table->end = size_max(table->end, taps.first + taps.count);
    }
    return true;
}
