/* The steps from an input to a vector that are the same for every family. */
#include "models/model.h"

static mmt_status check_modalities(const mmt_info *info, bool image, bool text, mmt_error *error) {
    const char *fault = NULL;
    if (image && !info->channels)
        fault = info->one_modality ? "was loaded without its image tower" : "takes no picture";
    else if (text && !info->vocab_size)
        fault = info->one_modality ? "was loaded without its text tower" : "takes no text";
    else if (info->one_modality)
        fault = image || text ? NULL : "needs a picture, a text or both";
    else if (!image && info->channels)
        fault = "needs a picture";
    else if (!text && info->vocab_size)
        fault = "needs a text or token ids";
    return fault ? FAIL(error, MMT_ERROR_INPUT, "this %s model %s", info->family, fault) : MMT_OK;
}

mmt_status model_read(const mmt_model *model, const mmt_input *input, budget *decoding, arena *memory,
                      sample *read, mmt_error *error) {
    const bool image = input->image.kind != MMT_IMAGE_NONE, text = input->text.kind != MMT_TEXT_NONE;
    TRY(check_modalities(&model->info, image, text, error));
    if (image && text && model->info.one_modality) {
        sample *partner = ARENA_NEW(memory, sample, 1);
        TRY(partner ? model_read(model, &(mmt_input){.text = input->text}, NULL, memory, partner, error)
                    : FAIL_MEMORY(error));
        TRY(model_read(model, &(mmt_input){.image = input->image}, decoding, memory, read, error));
        read->partner = partner;
        return MMT_OK;
    }
    *read =
        (sample){.layout = {.width = model->own_dim, .depth = model->info.depth, .heads = model->info.heads}};
    mmt_layout *layout = &read->layout;
    if (text) {
        TRY(text_prepare(&input->text, &model->text, memory, &read->text, error));
        layout->ids = read->text.values;
        layout->id_count = read->text.count;
    }
    if (image) {
        TRY(image_prepare(&input->image, &model->image, decoding, memory, &read->image, error));
        layout->grid_height = read->image.height / model->image.patch_size;
        layout->grid_width = read->image.width / model->image.patch_size;
        const float *seen = read->image.window;
        const float across = (float)(layout->grid_width * model->image.patch_size) / (float)read->image.width;
        const float down = (float)(layout->grid_height * model->image.patch_size) / (float)read->image.height;
        const float window[] = {seen[0], seen[1], seen[0] + (seen[2] - seen[0]) * across,
                                seen[1] + (seen[3] - seen[1]) * down};
        memcpy(layout->window, window, sizeof window);
    }
    /* By default: a class token and the patches if there is a picture, then the ids. */
    layout->first_patch = image;
    layout->first_id = image + layout->grid_height * layout->grid_width;
    layout->tokens = layout->first_id + layout->id_count;
    if (layout->tokens > MAX_SEQUENCE)
        return FAIL(error, MMT_ERROR_LIMIT, "%zu tokens are more than the limit of %d", layout->tokens,
                    MAX_SEQUENCE);
    return model->family->arrange ? model->family->arrange(model, read, error) : MMT_OK;
}

size_t model_together(const mmt_model *model, const mmt_input *input) {
    if (input->image.kind == MMT_IMAGE_NONE || !model->info.channels)
        return size_max(1, model->texts_together);
    const size_t patches =
        model->image.height * model->image.width / (model->image.patch_size * model->image.patch_size);
    const size_t tokens = 1 + patches + (model->info.one_modality ? 0 : model->info.max_tokens);
    return size_min(MAX_TOGETHER, size_max(1, ENOUGH_ROWS / tokens));
}

static matrix forward_one_kind(workspace *work, const mmt_model *model, const sample *samples,
                               encoder_pass *pass) {
    size_t rows = 0;
    for (size_t i = 0; i < pass->count; i++)
        rows += samples[i].layout.tokens;
    pass->x = workspace_matrix(work, rows, samples->layout.width);
    const matrix vectors = workspace_matrix(work, pass->count, model->own_dim);
    if (work->exhausted)
        return vectors;

    sequence sequences[MAX_TOGETHER];
    for (size_t i = 0, first = 0; i < pass->count; first += samples[i++].layout.tokens)
        sequences[i] =
            (sequence){matrix_rows(pass->x, first, samples[i].layout.tokens), samples[i].layout.pooled};
    pass->sequences = sequences;
    model->family->forward(work, model, samples, pass, vectors);
    pass->sequences = NULL;
    if (model->outputs.unit_length && !work->exhausted)
        normalise_rows(vectors);
    if (!model->outputs.projection.outputs)
        return vectors;
    const matrix projected = workspace_matrix(work, pass->count, model->info.dim);
    linear(work, &model->outputs.projection, vectors, projected, EPILOGUE_STORE);
    return projected;
}

/* The weighted sum of the two unit vectors lies in the same space as pictures and texts alone. */
static void fuse(float image_weight, matrix picture, matrix text) {
    normalise_rows(picture);
    normalise_rows(text);
    for (size_t i = 0; i < picture.cols; i++)
        picture.data[i] = image_weight * picture.data[i] + (1 - image_weight) * text.data[i];
}

matrix model_forward(workspace *work, const mmt_model *model, const sample *samples, encoder_pass *pass) {
    const matrix vectors = forward_one_kind(work, model, samples, pass);
    sample partners[MAX_TOGETHER];
    size_t count = 0;
    for (size_t i = 0; i < pass->count; i++)
        if (samples[i].partner)
            partners[count++] = *samples[i].partner;
    if (!count)
        return vectors;
    const matrix texts = forward_one_kind(work, model, partners, &(encoder_pass){.count = count});
    for (size_t i = 0, next = 0; i < pass->count && !work->exhausted; i++)
        if (samples[i].partner)
            fuse(model->image_weight, matrix_rows(vectors, i, 1), matrix_rows(texts, next++, 1));
    return vectors;
}

void layout_without_class_token(mmt_layout *layout) {
    layout->first_patch--;
    layout->first_id--;
    layout->tokens--;
}
