/* clip: transformers' CLIP. A picture or a text goes through its own tower, into a space that they share. */
#include "models/load/parts.h"

#include <math.h>

/* Early configs name this id, which is not the vocabulary's: the closing token is then the largest id. */
enum { LEGACY_EOS = 2 };

typedef struct tower {
    matrix positions; /* [tokens, width] */
    encoder encoder;
    linear_layer projection; /* width -> dim */
} tower;

typedef struct clip_weights {
    tower image, text;
    matrix cls; /* [1, width] */
    patch_layer patches;
    norm_layer image_norm; /* before the blocks */
    matrix words;          /* [vocab_size, width] */
    size_t eos_id;
    matrix logit_scale; /* [1, 1], its logarithm */
} clip_weights;

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const clip_weights *w = model->weights;
    const tower *side = samples->image.values ? &w->image : &w->text;
    for (size_t i = 0; i < pass->count; i++) {
        const pixels *image = &samples[i].image;
        const matrix x = pass->sequences[i].rows;
        apply(work, matrix_rows(side->positions, 0, x.rows), x, EPILOGUE_STORE);
        if (image->values) {
            apply(work, w->cls, matrix_rows(x, 0, 1), EPILOGUE_ADD);
            add_patches(work, &w->patches, image->values, image->height, image->width,
                        matrix_rows(x, 1, SIZE_MAX));
            layer_norm(work, &w->image_norm, x, x);
        } else {
            look_up(work, w->words, samples[i].text.values, x, EPILOGUE_ADD);
        }
    }
    const matrix pooled = workspace_matrix(work, pass->count, side->encoder.dim);
    encode(work, &side->encoder, pass, pooled);
    linear(work, &side->projection, pooled, vectors, EPILOGUE_STORE);
}

/* Its place, or text.count if there is none. */
static size_t find_closing_token(token_ids text, size_t eos_id) {
    size_t closing = eos_id == LEGACY_EOS ? 0 : eos_id, place = 0;
    for (size_t t = 0; eos_id == LEGACY_EOS && t < text.count; t++)
        closing = size_max(closing, (size_t)text.values[t]);
    while (place < text.count && (size_t)text.values[place] != closing)
        place++;
    return place;
}

static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    const clip_weights *w = model->weights;
    const encoder *net = input->image.values ? &w->image.encoder : &w->text.encoder;
    mmt_layout *layout = &input->layout;
    layout->width = net->dim;
    layout->depth = net->depth;
    layout->heads = net->heads;
    if (input->image.values)
        return MMT_OK;

    layout->pooled = find_closing_token(input->text, w->eos_id);
    if (layout->pooled == input->text.count)
        return FAIL(error, MMT_ERROR_INPUT,
                    "the ids have no end-of-text token, which is where clip takes its vector");
    return MMT_OK;
}

static void load_tower(loader *load, mmt_model *model, tower *side, const char *module, const char *norm,
                       const char *projection, encoder_place place) {
    const encoder_names names = {
        .blocks = "encoder.layers.",
        .norm1 = "layer_norm1.",
        .norm2 = "layer_norm2.",
        .qkv = {"self_attn.q_proj.", "self_attn.k_proj.", "self_attn.v_proj."},
        .out = "self_attn.out_proj.",
        .up = "mlp.fc1.",
        .down = "mlp.fc2.",
        .norm = norm,
        .eps = "1e-5",
        .activation = "quick_gelu",
    };
    const char *positions = NAME(load, "%sembeddings.position_embedding.weight", module);
    const size_t rows = tensor_size(load, positions, 2, 0), width = tensor_size(load, positions, 2, 1);
    if (!model->info.dim)
        model->info.dim = tensor_size(load, NAME(load, "%sweight", projection), 2, 0);
    side->positions = bind_tensor(load, positions, SHAPE(rows, width));
    bind_linear(load, &side->projection, projection, SHAPE(model->info.dim, width),
                BIND_FLOATS | BIND_NO_BIAS);
    load->scope = NAME(load, "%s%s", load->prefix, module);
    load_encoder(load, model, &side->encoder, &names, width, place);
}

static void load_image_tower(loader *load, mmt_model *model) {
    static const picture_defaults pictures = {.filter = "bicubic",
                                              .rounding = "floor",
                                              .mean = "0.48145466,0.4578275,0.40821073",
                                              .std = "0.26862954,0.26130258,0.27577711"};
    clip_weights *w = model->weights;
    load_tower(load, model, &w->image, "vision_model.", "post_layernorm.", "visual_projection.",
               ENCODER_FIRST);
    const size_t width = w->image.encoder.dim;
    w->image.encoder.norm_pooled_only = true;
    w->cls = bind_tensor(load, "embeddings.class_embedding", SHAPE(width));
    w->image_norm = bind_norm(load, "pre_layrnorm.", width, w->image.encoder.norm.eps);
    load_pictures(load, model, &w->patches, "embeddings.patch_embedding.", BIND_NO_BIAS, width,
                  w->image.positions.rows - 1, &pictures);
    load->scope = load->prefix;
}

static void load_text_tower(loader *load, mmt_model *model) {
    clip_weights *w = model->weights;
    load_tower(load, model, &w->text, "text_model.", "final_layer_norm.", "text_projection.", ENCODER_SECOND);
    w->text.encoder.causal = true;
    w->words = load_texts(load, model, "embeddings.token_embedding.weight", w->text.encoder.dim,
                          w->text.positions.rows, "clip_bpe");
    w->eos_id = loader_setting(load, SETTING_EOS_ID, "2") ? setting_size(&load->settings, SETTING_EOS_ID) : 0;
    model->text.ids_end_special = true;
    model->texts_together = MAX_TOGETHER;
    load->scope = load->prefix;
}

/* The caller's labels are texts to choose among, unless they name the classes of a head. */
static bool is_zero_shot(const loader *load) {
    return loader_caller_gave(load, SETTING_LABELS) && !load->settings.value[SETTING_HEAD];
}

/* A tower that the caller left out keeps its tensors and its settings, unused. */
static void leave_out(loader *load, const char *module, const char *projection, const setting_id *ids,
                      size_t count) {
    loader_skip(load, module, ROLE_PARAMETER);
    loader_skip(load, projection, ROLE_PARAMETER);
    for (size_t i = 0; i < count; i++)
        load->consulted[ids[i]] |= loader_caller_gave(load, ids[i]);
}

static const setting_id image_settings[] = {
    SETTING_HEADS,      SETTING_NORM_EPS, SETTING_ACTIVATION,    SETTING_DIM,
    SETTING_DEPTH,      SETTING_MLP_DIM,  SETTING_PATCH_SIZE,    SETTING_CHANNELS,
    SETTING_IMAGE_SIZE, SETTING_RESIZE,   SETTING_CROP_ROUNDING, SETTING_FILTER,
    SETTING_RESCALE,    SETTING_MEAN,     SETTING_STD,           SETTING_EXIF};
static const setting_id text_settings[] = {SETTING_TEXT_HEADS, SETTING_TEXT_NORM_EPS, SETTING_TEXT_ACTIVATION,
                                           SETTING_VOCAB_SIZE, SETTING_MAX_TOKENS,    SETTING_TOKENIZER,
                                           SETTING_VOCABULARY, SETTING_LOWERCASE,     SETTING_EOS_ID};

static void load_clip(loader *load, mmt_model *model) {
    clip_weights *w = model->weights;
    const mmt_towers towers = load->options->towers;
    const bool has_image = loader_find(load, "vision_model.embeddings.class_embedding");
    const bool has_text = loader_find(load, "text_model.embeddings.token_embedding.weight");
    const bool image = towers == MMT_TOWERS_IMAGE || (towers == MMT_TOWERS_BOTH && has_image);
    const bool text =
        towers == MMT_TOWERS_TEXT || (towers == MMT_TOWERS_BOTH && has_text) || is_zero_shot(load);
    model->info.one_modality = true;
    loader_skip(load, "vision_model.embeddings.position_ids", ROLE_BUFFER);
    loader_skip(load, "text_model.embeddings.position_ids", ROLE_BUFFER);
    if (image)
        load_image_tower(load, model);
    else if (has_image)
        leave_out(load, "vision_model.", "visual_projection.", image_settings, COUNT_OF(image_settings));
    if (text)
        load_text_tower(load, model);
    else if (has_text)
        leave_out(load, "text_model.", "text_projection.", text_settings, COUNT_OF(text_settings));

    if (is_zero_shot(load)) {
        w->logit_scale = bind_tensor(load, "logit_scale", (tensor_shape){0});
        loader_setting(load, SETTING_LABELS, NULL);
        loader_setting(load, SETTING_SCORING, NULL);
    }
    loader_skip(load, "logit_scale", ROLE_PARAMETER);
    model->head.missing = "clip has no classes of its own: give some with --labels (the setting \"labels\")";
    load_head(load, model, NULL);
}

/* rows: [labels, dim], each label's text vector at the length that makes a cosine a logit. */
static void embed_labels(loader *load, workspace *work, const mmt_model *model, const char *const *labels,
                         matrix rows) {
    sample samples[MAX_TOGETHER] = {0};
    for (size_t i = 0; i < rows.rows; i++) {
        const mmt_input input = {.text = mmt_text_string(labels[i])};
        LOADER_TRY(load,
                   error_at(load->error, model_read(model, &input, work->memory, &samples[i], load->error),
                            labels[i]));
    }
    if (load->status != MMT_OK)
        return;
    apply(work, model_forward(work, model, samples, &(encoder_pass){.count = rows.rows}), rows,
          EPILOGUE_STORE);
    normalise_rows(work, rows);
    const float length = expf(((const clip_weights *)model->weights)->logit_scale.data[0]);
    for (size_t i = 0; i < rows.rows * rows.cols && !work->exhausted; i++)
        rows.data[i] *= length;
    if (work->exhausted)
        loader_have(load, NULL);
}

/* Zero-shot classes are an ordinary linear head, whose rows are the labels' text vectors. */
static void make_zero_shot_head(loader *load, mmt_model *model) {
    if (!is_zero_shot(load))
        return;
    const char **labels = NULL;
    size_t count = 0;
    LOADER_TRY(load, setting_labels(&load->settings, &labels, &count, load->error));
    const size_t dim = model->info.dim;
    const matrix weight = matrix_over(ARENA_NEW(&load->scratch, float, count *dim), count, dim);
    float *scratch = ARENA_NEW(&load->scratch, float, pack_scratch(dim));
    loader_have(load,
                linear_reserve(FORMAT_F32, count, dim, load->values, &model->head.out) ? weight.data : NULL);

    pool *workers = NULL;
    arena memory = {0};
    LOADER_TRY(load, pool_create(load->options->threads, &workers, load->error));
    for (size_t first = 0; first < count && loader_have(load, scratch); first += MAX_TOGETHER) {
        workspace work = workspace_make(&model->kernels, workers, &memory);
        embed_labels(load, &work, model, labels + first, matrix_rows(weight, first, MAX_TOGETHER));
        arena_reset(&memory, 0);
    }
    arena_free(&memory);
    pool_free(workers);

    if (load->status == MMT_OK)
        model->kernels.pack(&model->head.out, weight, scratch);
    model->head.unit_length = true;
    load_labels(load, model, "softmax");
}

const family clip_family = {
    .signature = {"clip",
                  (const char *const[]){"vision_model.embeddings.class_embedding",
                                        "text_model.embeddings.token_embedding.weight", NULL},
                  (const char *const[]){"vision_model.", "text_model.", "visual_projection.",
                                        "text_projection.", NULL}},
    .weights_size = sizeof(clip_weights),
    .load = load_clip,
    .complete = make_zero_shot_head,
    .arrange = arrange,
    .forward = forward,
};
