/* clip: transformers' CLIP. A picture or a text goes through its own tower, into a space that they share. */
#include "models/two_towers.h"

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
    matrix token_table;    /* [vocab_size, width] */
    matrix logit_scale;    /* [1, 1], its logarithm */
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
            look_up(work, w->token_table, samples[i].text.values, x, EPILOGUE_ADD);
        }
    }
    const matrix pooled = workspace_matrix(work, pass->count, side->encoder.dim);
    encode(work, &side->encoder, pass, pooled);
    linear(work, &side->projection, pooled, vectors, EPILOGUE_STORE);
}

static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    const clip_weights *w = model->weights;
    mmt_layout *layout = &input->layout;
    layout_for_tower(layout, input->image.values ? &w->image.encoder : &w->text.encoder);
    if (input->image.values)
        return MMT_OK;

    layout->pooled = text_find_end(&model->text, input->text);
    if (layout->pooled == input->text.count)
        return FAIL(error, MMT_ERROR_INPUT,
                    "the ids have no end-of-text token, which is where clip takes its vector");
    return MMT_OK;
}

static void load_tower(loader *load, mmt_model *model, tower *side, const char *module, const char *norm,
                       const char *projection, tower_id which) {
    const encoder_names names = {
        .blocks = "encoder.layers.",
        .norm1 = "layer_norm1.",
        .norm2 = "layer_norm2.",
        .qkv = {"self_attn.q_proj.", "self_attn.k_proj.", "self_attn.v_proj."},
        .out = "self_attn.out_proj.",
        .up = "mlp.fc1.",
        .down = "mlp.fc2.",
        .final_norm = norm,
        .eps = "1e-5",
        .activation = NULL, /* OpenAI's models have quick_gelu, and LAION's gelu */
    };
    const char *positions = NAME(load, "%sembeddings.position_embedding.weight", module);
    const size_t rows = tensor_size(load, positions, 2, 0), width = tensor_size(load, positions, 2, 1);
    if (!model->info.dim)
        model->info.dim = tensor_size(load, NAME(load, "%sweight", projection), 2, 0);
    side->positions = bind_tensor(load, positions, SHAPE(rows, width));
    bind_linear(load, &side->projection, projection, SHAPE(model->info.dim, width),
                BIND_FLOATS | BIND_NO_BIAS);
    load->scope = NAME(load, "%s%s", load->prefix, module);
    load_encoder(load, &side->encoder, &names, width, which);
}

static const processor_class processors[] = {{"CLIP", .crops = true, .size = "224", "bicubic",
                                              "0.48145466,0.4578275,0.40821073",
                                              "0.26862954,0.26130258,0.27577711"},
                                             {0}};

static void load_image_tower(loader *load, mmt_model *model) {
    clip_weights *w = model->weights;
    w->image.encoder.form = (encoder_form){NORM_BEFORE, FINAL_NORM_POOLED, .pooling = POOL_ONE_ROW};
    load_tower(load, model, &w->image, "vision_model.", "post_layernorm.", "visual_projection.", TOWER_FIRST);
    const size_t width = w->image.encoder.dim;
    w->cls = bind_tensor(load, "embeddings.class_embedding", SHAPE(width));
    w->image_norm = bind_norm(load, "pre_layrnorm.", width, w->image.encoder.norm.eps);
    load_patches(load, &w->patches, "embeddings.patch_embedding.", width, BIND_NO_BIAS);
    load_pictures(load, &model->image, w->image.positions.rows - 1, processors);
}

static void load_text_tower(loader *load, mmt_model *model) {
    clip_weights *w = model->weights;
    w->text.encoder.form =
        (encoder_form){NORM_BEFORE, FINAL_NORM_ALL_ROWS, .causal = true, .pooling = POOL_ONE_ROW};
    load_tower(load, model, &w->text, "text_model.", "final_layer_norm.", "text_projection.", TOWER_TEXT);
    w->token_table = load_texts(load, &model->text, "embeddings.token_embedding.weight", w->text.encoder.dim,
                                w->text.positions.rows, "clip_bpe");
    if (loader_setting(load, SETTING_EOS_ID, "2"))
        model->text.end_id = (int32_t)setting_size(&load->settings, SETTING_EOS_ID);
    model->text.end = model->text.end_id == LEGACY_EOS ? END_AT_LARGEST_ID : END_AT_END_ID;
    model->text.mask = MASK_AS_GIVEN;
}

static void load_clip(loader *load, mmt_model *model) {
    static const tower_loader towers[] = {{"vision_model.embeddings.class_embedding",
                                           {"vision_model.", "visual_projection."},
                                           load_image_tower},
                                          {"text_model.embeddings.token_embedding.weight",
                                           {"text_model.", "text_projection."},
                                           load_text_tower}};
    clip_weights *w = model->weights;
    loader_skip(load, "vision_model.embeddings.position_ids", ROLE_ASIDE);
    loader_skip(load, "text_model.embeddings.position_ids", ROLE_ASIDE);
    load_towers(load, model, towers);
    if (is_zero_shot(load))
        w->logit_scale = bind_tensor(load, "logit_scale", (tensor_shape){0});
    loader_skip(load, "logit_scale", ROLE_PARAMETER);
    load_outputs(load, &model->outputs, NULL);
}

static void complete(loader *load, mmt_model *model) {
    const clip_weights *w = model->weights;
    if (is_zero_shot(load))
        make_zero_shot_head(load, model, expf(w->logit_scale.data[0]), 0, "softmax");
}

static const config_key image_keys[] = {ENCODER_KEYS("12", "1e-5", "quick_gelu"), PICTURE_KEYS, {0}};
static const config_key text_keys[] = {ENCODER_KEYS("8", "1e-5", "quick_gelu"),
                                       TEXT_KEYS,
                                       {"eos_token_id", SETTING_EOS_ID, .fallback = "49407"},
                                       {0}};

static const config_type configs[] = {
    {"clip",
     {{image_keys, "vision_config", "vision_config_dict"}, {text_keys, "text_config", "text_config_dict"}}},
    {"clip_vision_model", {[TOWER_FIRST] = {.keys = image_keys}}},
    {"clip_text_model", {[TOWER_TEXT] = {.keys = text_keys}}},
    {0},
};

static const relative relatives[] = {
    {"this is an open_clip or OpenAI checkpoint; use the model's transformers folder (config.json and "
     "model.safetensors), which most have on the Hugging Face Hub",
     .marks = {"visual.conv1.weight"}},
    {0},
};

const family clip_family = {
    .signature = {"clip",
                  (const char *const[]){"vision_model.embeddings.class_embedding",
                                        "text_model.embeddings.token_embedding.weight", NULL},
                  (const char *const[]){"vision_model.", "text_model.", "visual_projection.",
                                        "text_projection.", NULL},
                  NULL},
    .configs = configs,
    .processors = processors,
    .tokenizers = (const tokenizer_class[]){{"CLIPTokenizer", .kind = TOKENIZER_BYTE_BPE}, {0}},
    .relatives = relatives,
    .weights_size = sizeof(clip_weights),
    .load = load_clip,
    .complete = complete,
    .arrange = arrange,
    .forward = forward,
};
