/* The calls that look inside one forward pass. */
#include "api/api.h"

static mmt_status read_input(mmt_session *session, const mmt_model *model, const mmt_input *input,
                             sample **read, mmt_error *error) {
    TRY(session_begin(session, error));
    REQUIRE(model, error);
    REQUIRE(input, error);
    if (model->info.one_modality && input->image.kind != MMT_IMAGE_NONE && input->text.kind != MMT_TEXT_NONE)
        return FAIL(error, MMT_ERROR_INPUT,
                    "this %s model has a sequence for each tower: look at the picture or the text alone",
                    model->info.family);
    *read = ARENA_NEW(session->memory, sample, 1);
    return *read ? model_read(model, input, NULL, session->memory, *read, error) : FAIL_MEMORY(error);
}

/* A result replaces the previous one only when it is complete, because the previous one may have been this
 * call's input. */
static mmt_status keep(arena *last, arena *fresh, mmt_status status) {
    arena_free(status == MMT_OK ? last : fresh);
    if (status == MMT_OK)
        *last = *fresh;
    return status;
}

mmt_status mmt_input_layout(mmt_session *session, const mmt_model *model, const mmt_input *input,
                            const mmt_layout **layout, mmt_error *error) {
    HOLD_CANCELLATION;
    REQUIRE(layout, error);
    *layout = NULL;
    sample *read = NULL;
    TRY(read_input(session, model, input, &read, error));
    arena fresh = {0};
    mmt_layout *copy = ARENA_NEW(&fresh, mmt_layout, 1);
    int32_t *ids = ARENA_NEW(&fresh, int32_t, read->text.count);
    if (!copy || !ids)
        return keep(&session->layout, &fresh, FAIL_MEMORY(error));
    for (size_t t = 0; t < read->text.count; t++)
        ids[t] = read->text.values[t];
    *copy = read->layout;
    copy->ids = ids;
    *layout = copy;
    return keep(&session->layout, &fresh, MMT_OK);
}

mmt_status mmt_token_states(mmt_session *session, const mmt_model *model, const mmt_input *input,
                            float *states, size_t capacity, mmt_error *error) {
    HOLD_CANCELLATION;
    sample *read = NULL;
    TRY(read_input(session, model, input, &read, error));
    const matrix out = matrix_over(states, read->layout.tokens, read->layout.width);
    TRY(check_capacity(states, capacity, out.rows * out.cols, error));

    workspace work = workspace_make(&model->kernels, session->workers, session->memory);
    encoder_pass pass = {.count = 1, .all_rows = true};
    model_forward(&work, model, read, &pass);
    apply(&work, pass.x, out, EPILOGUE_STORE);
    session_end(session, 1);
    return check_results(&work, out, error);
}

mmt_status mmt_attention_weights(mmt_session *session, const mmt_model *model, const mmt_input *input,
                                 int block, bool per_head, float *weights, size_t capacity,
                                 mmt_error *error) {
    HOLD_CANCELLATION;
    sample *read = NULL;
    TRY(read_input(session, model, input, &read, error));
    const mmt_layout *layout = &read->layout;
    const int depth = (int)layout->depth;
    if (block < -depth || block >= depth)
        return FAIL(error, MMT_ERROR_ARGUMENT, "there is no block %d: the model's are 0 to %d", block,
                    depth - 1);
    const matrix out = matrix_over(weights, (per_head ? layout->heads : 1) * layout->tokens, layout->tokens);
    TRY(check_capacity(weights, capacity, out.rows * out.cols, error));

    workspace work = workspace_make(&model->kernels, session->workers, session->memory);
    const attention_observer observer = {(size_t)(block < 0 ? depth + block : block), per_head, weights};
    model_forward(&work, model, read, &(encoder_pass){.count = 1, .all_rows = true, .observer = &observer});
    session_end(session, 1);
    return check_results(&work, out, error);
}

mmt_status mmt_image_decode(mmt_session *session, const mmt_model *model, const mmt_image *image,
                            mmt_image *rgb, mmt_error *error) {
    HOLD_CANCELLATION;
    TRY(session_begin(session, error));
    REQUIRE(model, error);
    REQUIRE(image, error);
    REQUIRE(rgb, error);
    if (!model->info.channels)
        return FAIL(error, MMT_ERROR_INPUT, "this %s model takes no picture", model->info.family);
    arena fresh = {0};
    return keep(&session->rgb, &fresh, image_to_rgb(image, &model->image, &fresh, rgb, error));
}
