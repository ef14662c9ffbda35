#include "cli/draw/attention.h"

#include "cli/common/paths.h"
#include "cli/common/values.h"

#include <stdio.h>

enum { MOST_SVG_TOKENS = 512 };

static const char *const *spell_ids(const mmt_model *model, const mmt_layout *layout) {
    const char **words = LASTING(const char *, layout->id_count);
    for (size_t i = 0; i < layout->id_count; i++) {
        const char *token = mmt_model_token(model, layout->ids[i]);
        char *word = token ? LASTING_TEXT("%s", token) : LASTING_TEXT("#%d", (int)layout->ids[i]);
        make_printable(word);
        words[i] = word;
    }
    return words;
}

static mmt_status check_drawable(const char *path, const mmt_layout *layout, mmt_error *error) {
    if (has_extension(path, ".png") && !layout->grid_width)
        return FAIL_USAGE(error, "%s: a heat map needs a picture; for a text, use .svg", path);
    if (has_extension(path, ".svg") && !layout->id_count)
        return FAIL_USAGE(error, "%s: a token map needs a text; for a picture, use .png", path);
    if (has_extension(path, ".svg") && layout->id_count > MOST_SVG_TOKENS)
        return FAIL(error, MMT_ERROR_LIMIT, "%s: %zu tokens are too many to draw (the limit is %d); use .npy",
                    path, layout->id_count, MOST_SVG_TOKENS);
    return MMT_OK;
}

/* Where no one token is pooled, the mean of all the queries' rows stands for it. */
static const float *focus_of(const attention_map *map) {
    const size_t tokens = map->layout.tokens;
    if (map->layout.pooled != SIZE_MAX)
        return map->weights + map->layout.pooled * tokens;
    float *mean = LASTING(float, tokens);
    for (size_t i = 0; i < tokens * tokens; i++)
        mean[i % tokens] += map->weights[i] / (float)tokens;
    return mean;
}

static mmt_status write_heat_map(const job *work, const mmt_input *input, const attention_map *map,
                                 output *out, mmt_error *error) {
    const mmt_layout *layout = &map->layout;
    const float *focus = focus_of(map);
    mmt_image picture;
    TRY(mmt_image_decode(work->engine.session, work->engine.model, &input->image, &picture, error));
    put_heat_map(&out->pending, map, focus, &picture);
    double on_picture = 0;
    for (size_t i = 0; i < layout->grid_height * layout->grid_width; i++)
        on_picture += focus[layout->first_patch + i];
    fprintf(stderr, "%.4f  (the picture)\n", on_picture);
    for (size_t i = 0; i < layout->id_count; i++)
        fprintf(stderr, "%.4f  %s\n", (double)focus[layout->first_id + i], map->words[i]);
    return MMT_OK;
}

mmt_status write_attention(const job *work, const mmt_input *input, output *out, mmt_error *error) {
    const engine *loaded = &work->engine;
    const mmt_layout *layout = NULL;
    TRY(mmt_input_layout(loaded->session, loaded->model, input, &layout, error));
    TRY(check_drawable(work->attention, layout, error));
    const size_t shape[] = {work->per_head ? layout->heads : 1, layout->tokens, layout->tokens};
    const size_t count = size_mul(shape[0], size_mul(shape[1], shape[2]));
    float *weights = ARENA_NEW(lasting_memory(), float, count);
    if (!weights)
        return FAIL(error, MMT_ERROR_RESOURCES, "no memory for the attention weights of %zu tokens",
                    layout->tokens);
    attention_map map = {*layout, spell_ids(loaded->model, layout), weights};
    map.layout.ids = NULL;
    TRY(mmt_attention_weights(loaded->session, loaded->model, input, work->block, work->per_head, weights,
                              count, error));

    if (has_extension(work->attention, ".png"))
        return write_heat_map(work, input, &map, out, error);
    if (has_extension(work->attention, ".svg")) {
        put_token_map(&out->pending, &map);
        return MMT_OK;
    }
    put_npy_header(&out->pending, work->per_head ? shape : shape + 1, work->per_head ? 3 : 2);
    TRY(output_flush(out, error));
    return output_write(out, weights, count * sizeof *weights, error);
}
