/* The non-local block as an operator of its own. */
#include "models/nonlocal.h"
#include "api/api.h"

#include <stdlib.h>

enum { MAX_POSITIONS = 1 << 24 };

mmt_status mmt_nonlocal_load(const char *path, const mmt_load_options *options, mmt_nonlocal **block,
                             mmt_error *error) {
    HOLD_CANCELLATION;
    error_clear(error);
    REQUIRE(block, error);
    *block = NULL;
    REQUIRE(path, error);
    mmt_load_options known;
    TRY(read_load_options(options, &known, error));
    mmt_nonlocal *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);

    checkpoint file;
    mmt_status status = checkpoint_open(path, &file, error);
    if (status == MMT_OK)
        status = nonlocal_load(&file, &known, made, error);
    checkpoint_close(&file);
    if (status == MMT_OK)
        *block = made;
    else
        mmt_nonlocal_free(made);
    return status;
}

void mmt_nonlocal_free(mmt_nonlocal *block) {
    if (block)
        arena_free(&block->values);
    free(block);
}

static mmt_status read_shape(const mmt_nonlocal *block, const size_t *shape, size_t rank, extent *map,
                             mmt_error *error) {
    static const char *const layouts[] = {"length", "height, width", "time, height, width"};
    if (rank != 1 + block->axes)
        return FAIL(error, MMT_ERROR_INPUT,
                    "the features have rank %zu, but the block takes [%zu channels, %s]", rank,
                    block->channels, layouts[block->axes - 1]);
    if (shape[0] != block->channels)
        return FAIL(error, MMT_ERROR_INPUT, "the features have %zu channels, but the block takes %zu",
                    shape[0], block->channels);
    *map = (extent){{1, 1, 1}};
    memcpy(map->sizes + 3 - block->axes, shape + 1, block->axes * sizeof *shape);
    for (size_t axis = 0; axis < 3; axis++)
        if (map->sizes[axis] < block->net.window.sizes[axis])
            return FAIL(error, MMT_ERROR_INPUT,
                        "the features have a size of %zu where the block needs at least %zu",
                        map->sizes[axis], block->net.window.sizes[axis]);
    if (extent_count(*map) > MAX_POSITIONS)
        return FAIL(error, MMT_ERROR_LIMIT, "the features have more positions than the limit of %d",
                    MAX_POSITIONS);
    return MMT_OK;
}

mmt_status mmt_nonlocal_run(mmt_session *session, const mmt_nonlocal *block, const float *features,
                            const size_t *shape, size_t rank, float *out, size_t capacity, mmt_error *error) {
    HOLD_CANCELLATION;
    TRY(session_begin(session, error));
    REQUIRE(block, error);
    REQUIRE(features, error);
    REQUIRE(shape, error);
    extent map;
    TRY(read_shape(block, shape, rank, &map, error));
    const matrix results = matrix_over(out, block->channels, extent_count(map));
    TRY(check_capacity(out, capacity, size_mul(results.rows, results.cols), error));

    workspace work = workspace_make(&block->kernels, session->workers, session->memory);
    nonlocal_forward(&work, &block->net, map, matrix_over(features, results.rows, results.cols), results);
    session_end(session, 1);
    return check_results(&work, results, error); /* the residual carries NaN and infinity through */
}
