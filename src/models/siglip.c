/* siglip: transformers' SigLIP, and SigLIP 2 at a fixed image size. The image tower and the text tower give
 * embeddings in one shared space. */
#include "models/two_towers.h"

#include <math.h>

typedef struct tower {
    matrix positions; /* [tokens, width] */
    encoder encoder;
} tower;

typedef struct siglip_weights {
    tower image, text;
    patch_layer patches;
    matrix probe;                 /* [1, width]: the query that pools the patches */
    pooled_projections attention; /* of that query */
    encoder_block pooler;         /* its `out`, and an MLP */
    matrix token_table;           /* [vocab_size, width] */
    linear_layer text_head;       /* width -> dim */
    matrix logit_scale;           /* [1, 1], its logarithm */
    matrix logit_bias;            /* [1, 1] */
} siglip_weights;

static void forward_pictures(workspace *work, const siglip_weights *w, const sample *samples,
                             const encoder_pass *pass, matrix vectors) {
    const encoder *net = &w->image.encoder;
    const matrix mixed = workspace_matrix(work, pass->count, net->dim);
    for (size_t i = 0; i < pass->count && !work->exhausted; i++) {
        const pixels *image = &samples[i].image;
        apply(work, w->image.positions, pass->sequences[i].rows, EPILOGUE_STORE);
        add_patches(work, &w->patches, image->values, image->height, image->width, pass->sequences[i].rows);
        apply(work, w->probe, matrix_rows(mixed, i, 1), EPILOGUE_STORE);
    }
    encode(work, net, pass, vectors);
    attend_one_query(work, net, &w->attention, pass, mixed, mixed);
    linear(work, &w->pooler.out, mixed, vectors, EPILOGUE_STORE);
    feed_forward(work, net, &w->pooler, vectors);
}

static void forward_texts(workspace *work, const siglip_weights *w, const sample *samples,
                          const encoder_pass *pass, matrix vectors) {
    const matrix pooled = workspace_matrix(work, pass->count, w->text.encoder.dim);
    for (size_t i = 0; i < pass->count; i++) {
        apply(work, w->text.positions, pass->sequences[i].rows, EPILOGUE_STORE);
        look_up(work, w->token_table, samples[i].text.values, pass->sequences[i].rows, EPILOGUE_ADD);
    }
    encode(work, &w->text.encoder, pass, pooled);
    linear(work, &w->text_head, pooled, vectors, EPILOGUE_STORE);
}

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    (samples->image.values ? forward_pictures : forward_texts)(work, model->weights, samples, pass, vectors);
}

/* A picture has no class token. A text is pooled at its last position, which is usually padding. */
static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    const siglip_weights *w = model->weights;
    (void)error;
    layout_for_tower(&input->layout, input->image.values ? &w->image.encoder : &w->text.encoder);
    if (input->image.values)
        layout_without_class_token(&input->layout);
    input->layout.pooled = input->image.values ? SIZE_MAX : input->text.count - 1;
    return MMT_OK;
}

/* Leaves the scope inside the module. */
static void load_tower(loader *load, tower *side, const char *module, const char *last_norm, pooling rule,
                       tower_id which) {
    const encoder_names names = {
        .blocks = "encoder.layers.",
        .norm1 = "layer_norm1.",
        .norm2 = "layer_norm2.",
        .qkv = {"self_attn.q_proj.", "self_attn.k_proj.", "self_attn.v_proj."},
        .out = "self_attn.out_proj.",
        .up = "mlp.fc1.",
        .down = "mlp.fc2.",
        .final_norm = last_norm,
        .eps = "1e-6",
        .activation = "gelu_tanh",
    };
    static const char positions[] = "embeddings.position_embedding.weight";
    load->scope = NAME(load, "%s%s", load->prefix, module);
    const size_t width = tensor_size(load, positions, 2, 1);
    side->positions = bind_tensor(load, positions, SHAPE(tensor_size(load, positions, 2, 0), width));
    side->encoder.form = (encoder_form){NORM_BEFORE, FINAL_NORM_ALL_ROWS, .pooling = rule};
    load_encoder(load, &side->encoder, &names, width, which);
}

static const processor_class processors[] = {
    {"Siglip", .size = "224", .filter = "bicubic", .mean = "0.5", .std = "0.5"}, {0}};

static const char NAFLEX[] = "SigLIP 2's NaFlex models are not supported; use one of a fixed size, such as "
                             "google/siglip2-base-patch16-224";

static void load_image_tower(loader *load, mmt_model *model) {
    siglip_weights *w = model->weights;
    const encoder *net = &w->image.encoder;
    const tensor *patches = loader_find(load, "vision_model.embeddings.patch_embedding.weight");
    if (patches && patches->rank == 2)
        loader_fail(load, MMT_ERROR_UNSUPPORTED, "%s", NAFLEX);
    load_tower(load, &w->image, "vision_model.", "post_layernorm.", POOL_NONE, TOWER_FIRST);
    const size_t dim = model->info.dim = net->dim;
    load_patches(load, &w->patches, "embeddings.patch_embedding.", dim, 0);
    load_processor(load, processors);
    loader_require(load, SETTING_FILTER, NULL,
                   "how pictures are resized, which is bicubic for SigLIP and bilinear for SigLIP 2");
    load_pictures(load, &model->image, w->image.positions.rows, processors);

    w->probe = bind_tensor(load, "head.probe", SHAPE(1, 1, dim));
    bind_one_query(load,
                   bind_stack(load, (const char *[]){"head.attention.in_proj_"}, 1, SHAPE(3 * dim, dim), 0),
                   net, &w->attention);
    bind_linear(load, &w->pooler.out, "head.attention.out_proj.", SHAPE(dim, dim), 0);
    w->pooler.norm2 = bind_norm(load, "head.layernorm.", dim, net->norm.eps);
    bind_linear(load, &w->pooler.up, "head.mlp.fc1.", SHAPE(net->mlp_dim, dim), 0);
    bind_linear(load, &w->pooler.down, "head.mlp.fc2.", SHAPE(dim, net->mlp_dim), 0);
}

static void load_text_tower(loader *load, mmt_model *model) {
    siglip_weights *w = model->weights;
    load_tower(load, &w->text, "text_model.", "final_layer_norm.", POOL_ONE_ROW, TOWER_TEXT);
    const size_t width = w->text.encoder.dim;
    if (!model->info.dim)
        model->info.dim = tensor_size(load, "head.weight", 2, 0);
    bind_linear(load, &w->text_head, "head.", SHAPE(model->info.dim, width), BIND_FLOATS);
    w->token_table = load_texts(load, &model->text, "embeddings.token_embedding.weight", width,
                                w->text.positions.rows, NULL);
    load_fixed_length(load, &model->text);
}

static void load_siglip(loader *load, mmt_model *model) {
    static const tower_loader towers[] = {{"vision_model.head.probe", {"vision_model."}, load_image_tower},
                                          {"text_model.head.weight", {"text_model."}, load_text_tower}};
    siglip_weights *w = model->weights;
    load_towers(load, model, towers);
    if (is_zero_shot(load)) {
        w->logit_scale = bind_tensor(load, "logit_scale", SHAPE(1));
        w->logit_bias = bind_tensor(load, "logit_bias", SHAPE(1));
    }
    loader_skip(load, "logit_scale", ROLE_PARAMETER);
    loader_skip(load, "logit_bias", ROLE_PARAMETER);
    load_outputs(load, &model->outputs, NULL);
}

static void complete(loader *load, mmt_model *model) {
    const siglip_weights *w = model->weights;
    if (!is_zero_shot(load))
        return;
    make_zero_shot_head(load, model, expf(w->logit_scale.data[0]), w->logit_bias.data[0], "sigmoid");
    if (model->info.scoring == MMT_SCORING_SIGMOID)
        model->outputs.no_text = "SigLIP's sigmoids are for images, and give every label about 1 for a text: "
                                 "leave the text out, or give the setting \"scoring\" as softmax";
}

static const config_key image_keys[] = {
    ENCODER_KEYS("12", "1e-6", "gelu_tanh"), PICTURE_KEYS, {"vision_use_head", .only = "true"}, {0}};
static const config_key text_keys[] = {ENCODER_KEYS("12", "1e-6", "gelu_tanh"), TEXT_KEYS, {0}};

static const config_type configs[] = {
    {"siglip", {{image_keys, .name = "vision_config"}, {text_keys, .name = "text_config"}}},
    {"siglip_vision_model", {[TOWER_FIRST] = {.keys = image_keys}}},
    {"siglip_text_model", {[TOWER_TEXT] = {.keys = text_keys}}},
    {0},
};

static const tokenizer_class tokenizers[] = {{"SiglipTokenizer", .kind = TOKENIZER_BARE_UNIGRAM},
                                             {"Siglip2Tokenizer", TOKENIZER_PIECE_BPE, .lowercase = true},
                                             {"GemmaTokenizer", TOKENIZER_PIECE_BPE, .lowercase = true},
                                             {0}};

const family siglip_family = {
    .signature = {"siglip", (const char *const[]){"vision_model.head.probe", "text_model.head.weight", NULL},
                  (const char *const[]){"vision_model.", "text_model.", NULL}, NULL},
    .configs = configs,
    .processors = processors,
    .tokenizers = tokenizers,
    .relatives = (const relative[]){{NAFLEX, .model_type = "siglip2"}, {0}},
    .weights_size = sizeof(siglip_weights),
    .load = load_siglip,
    .complete = complete,
    .arrange = arrange,
    .forward = forward,
};
