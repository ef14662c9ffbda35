#include "models/two_towers.h"

#include "settings/labels.h"

bool is_zero_shot(const loader *load) {
    return setting_is_callers(&load->settings, SETTING_LABELS) && !load->settings.value[SETTING_HEAD];
}

/* A tower that the caller left out keeps its tensors and its settings, unused. */
static void leave_out(loader *load, const tower_loader *tower, tower_id which) {
    for (size_t i = 0; i < COUNT_OF(tower->modules) && tower->modules[i]; i++)
        loader_skip(load, tower->modules[i], ROLE_PARAMETER);
    for (setting_id id = 0; id < SETTING_COUNT; id++)
        load->consulted[id] |= setting_belongs_to(id, which) && setting_is_callers(&load->settings, id);
}

void load_towers(loader *load, mmt_model *model, const tower_loader towers[TOWER_COUNT]) {
    const mmt_towers asked = load->options->towers;
    const bool needed[] = {[TOWER_FIRST] = asked == MMT_TOWERS_IMAGE,
                           [TOWER_TEXT] = asked == MMT_TOWERS_TEXT || is_zero_shot(load)};
    for (tower_id which = 0; which < TOWER_COUNT; which++) {
        const bool present = loader_find(load, towers[which].mark);
        if (needed[which] || (present && asked == MMT_TOWERS_BOTH))
            towers[which].load(load, model);
        else if (present)
            leave_out(load, &towers[which], which);
        load->scope = load->prefix;
    }
    if (is_zero_shot(load)) {
        loader_setting(load, SETTING_LABELS, NULL);
        loader_setting(load, SETTING_SCORING, NULL);
    }
    if (loader_setting(load, SETTING_IMAGE_WEIGHT, "0.5"))
        model->image_weight = (float)setting_real(&load->settings, SETTING_IMAGE_WEIGHT);
    model->info.one_modality = true;
    model->texts_together = MAX_TOGETHER;
    model->outputs.no_head =
        "this model has no classes of its own: give texts to choose among in the setting \"labels\"";
}

/* rows: [labels, dim], each label's text vector at this length. */
static void embed_labels(loader *load, workspace *work, const mmt_model *model, const char *const *labels,
                         float length, matrix rows) {
    sample samples[MAX_TOGETHER] = {0};
    for (size_t i = 0; i < rows.rows; i++) {
        const mmt_input input = {.text = mmt_text_string(labels[i])};
        LOADER_TRY(load, error_at(load->error,
                                  model_read(model, &input, NULL, work->memory, &samples[i], load->error),
                                  labels[i]));
    }
    if (load->status != MMT_OK)
        return;
    apply(work, model_forward(work, model, samples, &(encoder_pass){.count = rows.rows}), rows,
          EPILOGUE_STORE);
    if (!loader_have(load, work->exhausted ? NULL : rows.data))
        return;
    normalise_rows(rows);
    for (size_t i = 0; i < rows.rows * rows.cols; i++)
        rows.data[i] *= length;
}

/* Zero-shot classes are an ordinary linear head, whose rows are the labels' text vectors. */
void make_zero_shot_head(loader *load, mmt_model *model, float scale, float bias, const char *scoring) {
    output_head *head = &model->outputs.head;
    const char **labels = NULL;
    size_t count = 0;
    LOADER_TRY(load, labels_parse(load->settings.value[SETTING_LABELS], &load->scratch, &labels, &count,
                                  load->error));
    const size_t dim = model->info.dim;
    const matrix weight = matrix_over(ARENA_NEW(&load->scratch, float, count *dim), count, dim);
    float *scratch = ARENA_NEW(&load->scratch, float, pack_scratch(dim));
    loader_have(load, linear_reserve(FORMAT_F32, count, dim, load->values, &head->out) ? weight.data : NULL);

    pool *workers = NULL;
    arena memory = {0};
    LOADER_TRY(load, pool_create(load->options->threads, &workers, load->error));
    for (size_t first = 0; first < count && loader_have(load, scratch); first += MAX_TOGETHER) {
        workspace work = workspace_make(&model->kernels, workers, &memory);
        embed_labels(load, &work, model, labels + first, scale, matrix_rows(weight, first, MAX_TOGETHER));
        arena_reset(&memory, 0);
    }
    arena_free(&memory);
    pool_free(workers);
    if (load->status != MMT_OK)
        return;

    model->kernels.pack(&head->out, weight, scratch);
    for (size_t i = 0; i < count; i++)
        head->out.bias[i] = bias;
    head->unit_length = true;
    load_labels(load, count, scoring);
}

void layout_for_tower(mmt_layout *layout, const encoder *net) {
    layout->width = net->dim;
    layout->depth = net->depth;
    layout->heads = net->heads;
}
