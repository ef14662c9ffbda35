/* The picture is resized as it is stored, and only the small result is turned. Each pass rounds to bytes, so
 * the passes must come in the order that they would have had on the upright picture.
 *
 * One kernel serves both: it blends whole lines. The pass `down` blends rows. The pass `across` transposes a
 * strip of rows a block at a time, blends its columns, and transposes the result back. */
#include "image/resize.h"

#include "image/taps.h"

enum { BLOCK = RESAMPLE_BLOCK };

typedef struct pass {
    tap_table taps;
    rgbx **in, **out; /* lines by their number; where only the latest are needed, they share a ring */
    size_t done;      /* outputs made so far */
} pass;

typedef struct resizer {
    const picture *source;
    const resize_job *job;
    pass across, down;
    rgbx **strip;  /* [BLOCK] whole rows, on their way into `across` */
    rgbx **result; /* rows */
} resizer;

/* An odd number of cache lines, so that one column of many lines does not crowd into one set of the cache. */
static size_t line_stride(size_t width) {
    return (divide_up(width, BLOCK) | 1) * BLOCK;
}

/* Lines 0 to count - 1 and a block more, of which any `live` in a row are distinct. */
static rgbx **new_lines(arena *scratch, size_t count, size_t live, size_t width) {
    const size_t stride = line_stride(width), total = count + BLOCK;
    live = size_min(live, total);
    rgbx **lines = ARENA_NEW(scratch, rgbx *, total);
    rgbx *storage = arena_alloc(scratch, live, stride * sizeof *storage);
    if (!lines || !storage)
        return NULL;
    for (size_t i = 0; i < total; i++)
        lines[i] = i < live ? storage + i * stride : lines[i - live];
    return lines;
}

/* Makes the next output from pixels `begin` to `end` of its lines, if all of them are below `available`. */
static bool blend_next(const resizer *state, pass *step, size_t available, size_t begin, size_t end) {
    const resample_taps *taps = &step->taps.outputs[step->done];
    if (step->done == step->taps.count || taps->first + taps->count > available)
        return false;
    state->job->kernels->blend(taps, step->in, begin, end, step->out[step->done++]);
    return true;
}

static void resize_strip(resizer *state, rgbx *const *out_rows) {
    pass *across = &state->across;
    across->done = 0;
    for (size_t x = across->taps.begin / BLOCK * BLOCK; x < across->taps.end; x += BLOCK) {
        state->job->kernels->transpose(state->strip, x, across->in + x, 0);
        while (blend_next(state, across, x + BLOCK, 0, BLOCK))
            continue;
    }
    for (size_t x = 0; x < across->taps.count; x += BLOCK)
        state->job->kernels->transpose(across->out + x, 0, out_rows, x);
}

/* Into the red channel. */
static void to_luma(rgbx *row, size_t width) {
    for (size_t x = 0; x < width; x++)
        row[x] = rgbx_luma(row[x]);
}

static mmt_status read_block(const resizer *state, size_t y, rgbx *const *rows, mmt_error *error) {
    const picture *source = state->source;
    const size_t count = size_min(BLOCK, source->height - y);
    TRY(source->read(source->state, y, count, rows, error));
    for (size_t i = 0; i < count && state->job->grey; i++)
        to_luma(rows[i], source->width);
    return MMT_OK;
}

static mmt_status across_then_down(resizer *state, mmt_error *error) {
    pass *down = &state->down;
    for (size_t y = 0; y < state->source->height; y += BLOCK) {
        TRY(read_block(state, y, state->strip, error));
        if (y + BLOCK > down->taps.begin && y < down->taps.end)
            resize_strip(state, down->in + y);
        while (blend_next(state, down, y + BLOCK, 0, state->across.taps.count))
            continue;
    }
    return MMT_OK;
}

static mmt_status down_then_across(resizer *state, mmt_error *error) {
    pass *down = &state->down;
    const size_t begin = state->across.taps.begin / BLOCK * BLOCK, end = state->across.taps.end;
    for (size_t y = 0; y < state->source->height; y += BLOCK) {
        TRY(read_block(state, y, down->in + y, error));
        while (blend_next(state, down, y + BLOCK, begin, end))
            if (down->done % BLOCK == 0 || down->done == down->taps.count)
                resize_strip(state, state->result + (down->done - 1) / BLOCK * BLOCK);
    }
    return MMT_OK;
}

static bool allocate_lines(resizer *state, bool down_first, arena *scratch) {
    pass *across = &state->across, *down = &state->down;
    const size_t width = state->source->width, columns = across->taps.count, rows = down->taps.count;
    across->in = new_lines(scratch, width, across->taps.reach + BLOCK, BLOCK);
    across->out = new_lines(scratch, columns, SIZE_MAX, BLOCK);
    state->strip = new_lines(scratch, rows, BLOCK, width);
    state->result = new_lines(scratch, rows, SIZE_MAX, columns);
    down->in =
        new_lines(scratch, state->source->height, down->taps.reach + BLOCK, down_first ? width : columns);
    down->out = down_first ? state->strip : state->result;
    return across->in && across->out && state->strip && state->result && down->in;
}

/* Pillow 13 resizes the height first where it loses more than twice the pixels that the width loses. */
static bool height_goes_first(const geometry *plan) {
    const ptrdiff_t x_loss = (ptrdiff_t)plan->x.source - (ptrdiff_t)plan->x.resized;
    const ptrdiff_t y_loss = (ptrdiff_t)plan->y.source - (ptrdiff_t)plan->y.resized;
    return y_loss > 0 && y_loss > 2 * x_loss;
}

/* Whether the stored rows, and the stored columns, run against the upright axis that they become. */
static const struct mirroring {
    bool across, down;
} mirrorings[9] = {[2] = {true, false}, [3] = {true, true}, [4] = {false, true},
                   [6] = {false, true}, [7] = {true, true}, [8] = {true, false}};

static rgbx_view upright_view(const resizer *state) {
    const struct mirroring mirrored = mirrorings[state->source->orientation];
    const size_t columns = state->across.taps.count, rows = state->down.taps.count;
    const rgbx *corner = state->result[mirrored.down ? rows - 1 : 0] + (mirrored.across ? columns - 1 : 0);
    const ptrdiff_t across = mirrored.across ? -1 : 1;
    const ptrdiff_t down = (mirrored.down ? -1 : 1) * (ptrdiff_t)line_stride(columns);
    return picture_is_turned(state->source) ? (rgbx_view){corner, down, across, rows, columns}
                                            : (rgbx_view){corner, across, down, columns, rows};
}

mmt_status resize_picture(const picture *source, const resize_job *job, arena *scratch, rgbx_view *result,
                          mmt_error *error) {
    const struct mirroring mirrored = mirrorings[source->orientation];
    const bool turned = picture_is_turned(source), down_first = height_goes_first(&job->plan) != turned;
    const extent *across = turned ? &job->plan.y : &job->plan.x, *down = turned ? &job->plan.x : &job->plan.y;
    resizer state = {.source = source, .job = job};
    if (!taps_plan(across, job->filter, mirrored.across, scratch, &state.across.taps) ||
        !taps_plan(down, job->filter, mirrored.down, scratch, &state.down.taps) ||
        !allocate_lines(&state, down_first, scratch))
        return FAIL_MEMORY(error);
    TRY(down_first ? down_then_across(&state, error) : across_then_down(&state, error));
    *result = upright_view(&state);
    return MMT_OK;
}
