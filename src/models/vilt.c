/* vilt: transformers' Vision-and-Language Transformer. The vector is the pooler's output. */
#include "models/load/parts.h"

#include <math.h>

typedef struct vilt_weights {
    matrix words;          /* [vocab_size, dim] */
    matrix word_positions; /* [max_tokens, dim] */
    matrix segments;       /* [2, dim]; all text is of the first */
    norm_layer word_norm;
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
    const size_t down = model->image.height / model->patch_size,
                 across = model->image.width / model->patch_size;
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

static void add_to_rows(workspace *work, matrix table, size_t row, matrix x) {
    apply(work, (matrix){matrix_row(table, row), x.rows, x.cols, 0}, x, EPILOGUE_ADD);
}

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const vilt_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const sample *in = &samples[i];
        const matrix text = matrix_rows(pass->sequences[i].rows, 0, in->text.count);
        const matrix image = matrix_rows(pass->sequences[i].rows, in->text.count, SIZE_MAX);
        const matrix cls = matrix_rows(image, 0, 1), patches = matrix_rows(image, 1, SIZE_MAX);

        look_up(work, w->words, in->text.values, text, EPILOGUE_STORE);
        add_to_rows(work, w->segments, 0, text);
        apply(work, matrix_rows(w->word_positions, 0, text.rows), text, EPILOGUE_ADD);
        layer_norm(work, &w->word_norm, text, text);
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
    output_head *head = &model->head;
    const size_t dim = model->info.dim;
    loader_leave(load, "vilt.");
    if (load_head(load, model, NULL))
        return;
    const tensor *answers = loader_find(load, "classifier.0.weight");
    if (answers && answers->rank == 2 && answers->shape[1] == dim) { /* NLVR2's is twice as wide */
        const size_t hidden = tensor_size(load, "classifier.0.weight", 2, 0);
        bind_linear(load, &head->hidden, "classifier.0.", SHAPE(hidden, dim), BIND_FLOATS);
        head->norm = bind_norm(load, "classifier.1.", hidden, 1e-5f);
        bind_linear(load, &head->out, "classifier.3.",
                    SHAPE(tensor_size(load, "classifier.3.weight", 2, 0), hidden), BIND_FLOATS);
        load_labels(load, model, "sigmoid");
    } else if (loader_find(load, "rank_output.weight")) {
        bind_linear(load, &head->out, "rank_output.", SHAPE(1, dim), BIND_FLOATS);
        model->info.classes = 1; /* whatever id2label the config was saved with */
        static const char *const match[] = {"match"};
        model->info.labels = match;
        model->info.scoring = MMT_SCORING_RAW;
    }
}

static const picture_defaults pictures = {
    .resize = "384", .divisor = "32", .filter = "bicubic", .mean = "0.5", .std = "0.5"};

static void load_vilt(loader *load, mmt_model *model) {
    vilt_weights *w = model->weights;
    load->scope = NAME(load, "%sembeddings.", load->prefix);
    const size_t dim = model->info.dim = tensor_size(load, "cls_token", 3, 2);
    const size_t rows = tensor_size(load, "position_embeddings", 3, 1);
    const size_t modalities = size_max(2, tensor_size(load, "token_type_embeddings.weight", 2, 0));
    w->cls = bind_tensor(load, "cls_token", SHAPE(1, 1, dim));
    w->positions = bind_tensor(load, "position_embeddings", SHAPE(1, rows, dim));
    w->modalities = bind_tensor(load, "token_type_embeddings.weight", SHAPE(modalities, dim));
    load_pictures(load, model, &w->patches, "patch_embeddings.projection.", 0, dim, rows - 1, &pictures);

    load->scope = load->prefix;
    load_encoder(load, model, &w->encoder, &vit_encoder_names, dim, ENCODER_FIRST);
    bind_linear(load, &w->pooler, "pooler.dense.", SHAPE(dim, dim), BIND_FLOATS);

    load->scope = NAME(load, "%sembeddings.text_embeddings.", load->prefix);
    const size_t max_tokens = tensor_size(load, "position_embeddings.weight", 2, 0);
    const size_t segments = tensor_size(load, "token_type_embeddings.weight", 2, 0);
    w->words = load_texts(load, model, "word_embeddings.weight", dim, max_tokens, "wordpiece");
    w->word_positions = bind_tensor(load, "position_embeddings.weight", SHAPE(max_tokens, dim));
    w->segments = bind_tensor(load, "token_type_embeddings.weight", SHAPE(segments, dim));
    w->word_norm = bind_norm(load, "LayerNorm.", dim, w->encoder.norm.eps);
    model->text.ids_end_special = true;
    loader_skip(load, "position_ids", ROLE_BUFFER);
    loader_skip(load, "token_type_ids", ROLE_BUFFER);

    load->scope = load->prefix;
    load_task_head(load, model);
}

const family vilt_family = {
    .signature = {"vilt", (const char *const[]){"embeddings.text_embeddings.word_embeddings.weight", NULL},
                  (const char *const[]){"embeddings.", "encoder.", "layernorm.", "pooler.", NULL}},
    .weights_size = sizeof(vilt_weights),
    .load = load_vilt,
    .arrange = arrange,
    .forward = forward,
};
