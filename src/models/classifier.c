/* text-classifier: one self-attention over embedded ids, then the mean over all rows. */
#include "models/model.h"

enum {
    LONGEST_TEXT = 1 << 16, /* ids; there are no positions to set a limit */
    SUMMED_TOGETHER = 128   /* tokens, so that rounding does not pile up in a long text */
};

typedef struct classifier_weights {
    matrix token_table;   /* [vocab_size, dim] */
    linear_layer qk;      /* dim -> 2 dim */
    linear_layer *values; /* [heads]: dim -> head_dim */
    linear_layer out;
} classifier_weights;

/* Every row's result, which the vector does not need. x is replaced by it. */
static void attend_all_rows(workspace *work, const classifier_weights *w, attention a, matrix x) {
    const matrix values = workspace_matrix(work, x.rows, x.cols),
                 mixed = workspace_matrix(work, x.rows, x.cols);
    if (work->exhausted)
        return;
    const size_t head_dim = x.cols / a.heads;
    for (size_t h = 0; h < a.heads; h++)
        linear(work, &w->values[h], x, matrix_cols(values, h * head_dim, head_dim), EPILOGUE_STORE);
    a.v = split_heads(values, a.heads);
    attend(work, &a, split_heads(mixed, a.heads));
    linear(work, &w->out, mixed, x, EPILOGUE_STORE);
}

/* mixed = shares x */
static void mix_tokens(workspace *work, matrix shares, matrix x, matrix mixed) {
    const matrix part = workspace_matrix(work, mixed.rows, mixed.cols);
    for (size_t first = 0; first < x.rows; first += SUMMED_TOGETHER) {
        multiply(work, matrix_cols(shares, first, SUMMED_TOGETHER), matrix_rows(x, first, SUMMED_TOGETHER),
                 part);
        apply(work, part, mixed, first ? EPILOGUE_ADD : EPILOGUE_STORE);
    }
}

/* The mean over rows commutes with the value and output projections, so we take the mean first and project
 * only one row. */
static void classify(workspace *work, const mmt_model *model, token_ids text, const encoder_pass *pass,
                     matrix x, matrix vector) {
    const classifier_weights *w = model->weights;
    const size_t dim = x.cols, heads = model->info.heads;
    const matrix qk = workspace_matrix(work, x.rows, 2 * dim), shares = workspace_matrix(work, heads, x.rows);
    const matrix mixed = workspace_matrix(work, heads, dim), mean = workspace_matrix(work, 1, dim);
    uint8_t *padding = (uint8_t *)workspace_matrix(work, 1, divide_up(x.rows, sizeof(float))).data;
    if (work->exhausted)
        return;
    for (size_t t = 0; t < text.count; t++)
        padding[t] = text.values[t] == model->text.pad_id;

    look_up(work, w->token_table, text.values, x, EPILOGUE_STORE);
    linear(work, &w->qk, x, qk, EPILOGUE_STORE);
    attention a = self_attention(qk, dim, heads);
    a.mask = padding;
    attention_shares(work, &a, shares);
    mix_tokens(work, shares, x, mixed);
    project_values(work, w->values, mixed, mean);
    linear(work, &w->out, mean, vector, EPILOGUE_STORE);

    if (pass->observer)
        attention_weights(work, &a, pass->observer->per_head, pass->observer->weights);
    else if (pass->all_rows)
        attend_all_rows(work, w, a, x);
}

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    for (size_t i = 0; i < pass->count; i++)
        classify(work, model, samples[i].text, pass, pass->sequences[i].rows, matrix_rows(vectors, i, 1));
}

static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    input->layout.pooled = SIZE_MAX;
    if (input->text.count == 0)
        return FAIL(error, MMT_ERROR_INPUT, "the text is empty, and a text-classifier needs a token");
    for (size_t t = 0; t < input->text.count; t++)
        if (input->text.values[t] != model->text.pad_id)
            return MMT_OK;
    return FAIL(error, MMT_ERROR_INPUT,
                "the text is empty or all padding (id %d), so there is nothing to attend to",
                model->text.pad_id);
}

static void load_classifier(loader *load, mmt_model *model) {
    classifier_weights *w = model->weights;
    const size_t dim = model->info.dim = load->widths[TOWER_FIRST] =
        loader_agree(load, SETTING_DIM, tensor_size(load, "embedding.weight", 2, 1));
    const size_t heads = model->info.heads = load_heads(load, SETTING_HEADS, dim, NULL);
    model->info.depth = 1;
    const bool limited = loader_setting(load, SETTING_MAX_TOKENS, NAME(load, "%d", LONGEST_TEXT));
    const size_t max_tokens = limited ? setting_size(&load->settings, SETTING_MAX_TOKENS) : 1;

    w->token_table = load_texts(load, &model->text, "embedding.weight", dim, max_tokens, NULL);
    load_padding(load, &model->text, true);
    weight_stack *qkv = bind_stack(load, (const char *[]){"mha.in_proj_"}, 1, SHAPE(3 * dim, dim), 0);
    bind_slice(load, qkv, &w->qk, 0, 2 * dim, 0);
    w->values = bind_heads(load, qkv, 2 * dim, dim, heads, BIND_FLOATS);
    bind_linear(load, &w->out, "mha.out_proj.", SHAPE(dim, dim), BIND_FLOATS);
    load_outputs(load, &model->outputs, "fc.");
    loader_skip(load, "fc.weight", ROLE_ASIDE);
    loader_skip(load, "fc.bias", ROLE_ASIDE);
}

const family classifier_family = {
    .signature = {"text-classifier", (const char *const[]){"mha.in_proj_weight", NULL},
                  (const char *const[]){"embedding.", "mha.", NULL}, NULL},
    .configs = (const config_type[]){{.name = "text-classifier"}, {0}},
    .weights_size = sizeof(classifier_weights),
    .load = load_classifier,
    .arrange = arrange,
    .forward = forward,
};
