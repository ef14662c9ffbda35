/* vilt: transformers' Vision-and-Language Transformer. The vector is the pooler's output. */
#include "models/model.h"

#include <math.h>

typedef struct vilt_weights {
    matrix token_table;    /* [vocab_size, dim] */
    matrix text_positions; /* [max_tokens, dim] */
    matrix segments;       /* [2, dim]; all text is of the first */
    norm_layer text_norm;
    matrix cls;       /* [1, dim] */
    matrix positions; /* [1 + the square grid that it was trained on, dim] */
    patch_layer patches;
    matrix modalities; /* [2 or more, dim]: text, picture */
    encoder encoder;
    linear_layer pooler;
} vilt_weights;

/* Two neighbours on an axis of the trained grid, and the second one's share. */
typedef struct between {
    size_t low, high;
    float share;
} between;

/* Where place `index` of `count` falls among `trained` places when the first and last of each coincide. */
static between locate(size_t index, size_t count, size_t trained) {
    const double place = count > 1 ? (double)(index * (trained - 1)) / (double)(count - 1) : 0;
    const size_t low = (size_t)place;
    return (between){low, size_min(low + 1, trained - 1), (float)(place - (double)low)};
}

/* The trained grid of positions, resized bilinearly to this picture's. */
static void resize_positions(const mmt_model *model, const mmt_layout *layout, matrix patches) {
    const vilt_weights *w = model->weights;
    const size_t down = model->image.height / model->image.patch_size,
                 across = model->image.width / model->image.patch_size;
    for (size_t patch = 0; patch < patches.rows; patch++) {
        const between y = locate(patch / layout->grid_width, layout->grid_height, down);
        const between x = locate(patch % layout->grid_width, layout->grid_width, across);
        const matrix above = matrix_rows(w->positions, 1 + y.low * across, across);
        const matrix below = matrix_rows(w->positions, 1 + y.high * across, across);
        const float *a = matrix_row(above, x.low), *b = matrix_row(above, x.high);
        const float *c = matrix_row(below, x.low), *d = matrix_row(below, x.high);
        float *restrict out = matrix_row(patches, patch);
        for (size_t i = 0; i < patches.cols; i++)
            out[i] = (1 - y.share) * ((1 - x.share) * a[i] + x.share * b[i]) +
                     y.share * ((1 - x.share) * c[i] + x.share * d[i]);
    }
}

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const vilt_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const sample *in = &samples[i];
        const matrix text = matrix_rows(pass->sequences[i].rows, 0, in->text.count);
        const matrix image = matrix_rows(pass->sequences[i].rows, in->text.count, SIZE_MAX);
        const matrix cls = matrix_rows(image, 0, 1), patches = matrix_rows(image, 1, SIZE_MAX);

        look_up(work, w->token_table, in->text.values, text, EPILOGUE_STORE);
        add_to_rows(work, w->segments, 0, text);
        apply(work, matrix_rows(w->text_positions, 0, text.rows), text, EPILOGUE_ADD);
        layer_norm(work, &w->text_norm, text, text);
        add_to_rows(work, w->modalities, 0, text);

        apply(work, w->cls, cls, EPILOGUE_STORE);
        add_to_rows(work, w->positions, 0, cls);
        resize_positions(model, &in->layout, patches);
        add_patches(work, &w->patches, in->image.values, in->image.height, in->image.width, patches);
        add_to_rows(work, w->modalities, 1, image);
    }
    const matrix pooled = workspace_matrix(work, vectors.rows, vectors.cols);
    encode(work, &w->encoder, pass, pooled);
    linear(work, &w->pooler, pooled, vectors, EPILOGUE_STORE);
    for (size_t row = 0; row < vectors.rows && !work->exhausted; row++)
        for (size_t i = 0; i < vectors.cols; i++)
            matrix_row(vectors, row)[i] = tanhf(matrix_row(vectors, row)[i]);
}

/* The text comes first, and its first token is the one that is pooled. */
static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    (void)model;
    input->layout.first_id = 0;
    input->layout.first_patch = input->text.count + 1;
    return input->text.count
               ? MMT_OK
               : FAIL(error, MMT_ERROR_INPUT, "vilt needs at least one id: its vector is that of [CLS]");
}

static void load_task_head(loader *load, mmt_model *model) {
    output_head *head = &model->outputs.head;
    const size_t dim = model->info.dim;
    loader_leave(load, "vilt.");
    if (!load_outputs(load, &model->outputs, NULL))
        return;
    const tensor *answers = loader_find(load, "classifier.0.weight");
    if (answers && answers->rank == 2 && answers->shape[1] == dim) { /* NLVR2's is twice as wide */
        const size_t hidden = tensor_size(load, "classifier.0.weight", 2, 0);
        bind_linear(load, &head->hidden, "classifier.0.", SHAPE(hidden, dim), BIND_FLOATS);
        head->norm = bind_norm(load, "classifier.1.", hidden, 1e-5f);
        bind_linear(load, &head->out, "classifier.3.",
                    SHAPE(tensor_size(load, "classifier.3.weight", 2, 0), hidden), BIND_FLOATS);
        load_labels(load, head->out.outputs, "sigmoid");
    } else if (loader_find(load, "rank_output.weight")) {
        bind_linear(load, &head->out, "rank_output.", SHAPE(1, dim), BIND_FLOATS);
        model->info.classes = 1; /* whatever id2label the config was saved with */
        static const char *const match[] = {"match"};
        model->info.labels = match;
        model->info.scoring = MMT_SCORING_RAW;
    }
}

static const encoder_names names = {
    .blocks = "encoder.layer.",
    .norm1 = "layernorm_before.",
    .norm2 = "layernorm_after.",
    .qkv = {"attention.attention.query.", "attention.attention.key.", "attention.attention.value."},
    .out = "attention.output.dense.",
    .up = "intermediate.dense.",
    .down = "output.dense.",
    .final_norm = "layernorm.",
    .eps = "1e-12",
    .activation = "gelu",
};

static const config_key keys[] = {
    ENCODER_KEYS("12", "1e-12", "gelu"),
    PICTURE_KEYS,
    TEXT_KEYS,
    HEAD_KEYS,
    {"qkv_bias", .only = "true"},
    {"max_image_length", .only = "-1"}, /* otherwise it drops patches at random */
    {0}};

static const processor_class processors[] = {
    {"Vilt", .divisor = "32", .size = "384", .filter = "bicubic", .mean = "0.5", .std = "0.5"}, {0}};

static const tokenizer_class tokenizers[] = {{"BertTokenizer", .kind = TOKENIZER_WORDPIECE},
                                             {"DistilBertTokenizer", .kind = TOKENIZER_WORDPIECE},
                                             {"ElectraTokenizer", .kind = TOKENIZER_WORDPIECE},
                                             {0}};

static void load_vilt(loader *load, mmt_model *model) {
    vilt_weights *w = model->weights;
    load->scope = NAME(load, "%sembeddings.", load->prefix);
    const size_t dim = model->info.dim = tensor_size(load, "cls_token", 3, 2);
    const size_t rows = tensor_size(load, "position_embeddings", 3, 1);
    const size_t modalities = size_max(2, tensor_size(load, "token_type_embeddings.weight", 2, 0));
    w->cls = bind_tensor(load, "cls_token", SHAPE(1, 1, dim));
    w->positions = bind_tensor(load, "position_embeddings", SHAPE(1, rows, dim));
    w->modalities = bind_tensor(load, "token_type_embeddings.weight", SHAPE(modalities, dim));
    load_patches(load, &w->patches, "patch_embeddings.projection.", dim, 0);
    load_pictures(load, &model->image, rows - 1, processors);

    load->scope = load->prefix;
    w->encoder.form = (encoder_form){NORM_BEFORE, FINAL_NORM_ALL_ROWS, .pooling = POOL_ONE_ROW};
    load_encoder(load, &w->encoder, &names, dim, TOWER_FIRST);
    bind_linear(load, &w->pooler, "pooler.dense.", SHAPE(dim, dim), BIND_FLOATS);

    load->scope = NAME(load, "%sembeddings.text_embeddings.", load->prefix);
    const size_t max_tokens = tensor_size(load, "position_embeddings.weight", 2, 0);
    const size_t segments = tensor_size(load, "token_type_embeddings.weight", 2, 0);
    w->token_table = load_texts(load, &model->text, "word_embeddings.weight", dim, max_tokens, "wordpiece");
    w->text_positions = bind_tensor(load, "position_embeddings.weight", SHAPE(max_tokens, dim));
    w->segments = bind_tensor(load, "token_type_embeddings.weight", SHAPE(segments, dim));
    w->text_norm = bind_norm(load, "LayerNorm.", dim, w->encoder.norm.eps);
    load_trailing_mask(load, &model->text);
    loader_skip(load, "position_ids", ROLE_ASIDE);
    loader_skip(load, "token_type_ids", ROLE_ASIDE);

    load->scope = load->prefix;
    load_task_head(load, model);
    static const char *const task_heads[] = {"classifier.", "rank_output.", "mlm_score."};
    for (size_t i = 0; i < COUNT_OF(task_heads); i++)
        loader_skip(load, task_heads[i], ROLE_ASIDE);
}

const family vilt_family = {
    .signature = {"vilt", (const char *const[]){"embeddings.text_embeddings.word_embeddings.weight", NULL},
                  (const char *const[]){"embeddings.", "encoder.", "layernorm.", "pooler.", NULL}, NULL},
    .configs = (const config_type[]){{"vilt", {{.keys = keys}}}, {0}},
    .processors = processors,
    .tokenizers = tokenizers,
    .weights_size = sizeof(vilt_weights),
    .load = load_vilt,
    .arrange = arrange,
    .forward = forward,
};
