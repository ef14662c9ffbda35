/* vit: transformers' Vision Transformer. The vector is the normalised class token. */
#include "models/model.h"

typedef struct vit_weights {
    matrix cls;       /* [1, dim] */
    matrix positions; /* [1 + patches, dim] */
    patch_layer patches;
    encoder encoder;
} vit_weights;

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const vit_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const pixels *image = &samples[i].image;
        const matrix x = pass->sequences[i].rows;
        apply(work, w->positions, x, EPILOGUE_STORE);
        apply(work, w->cls, matrix_rows(x, 0, 1), EPILOGUE_ADD);
        add_patches(work, &w->patches, image->values, image->height, image->width,
                    matrix_rows(x, 1, SIZE_MAX));
    }
    encode(work, &w->encoder, pass, vectors);
}

static const encoder_names saved_names = {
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

/* transformers 5 renames the blocks in memory, and so in what torch.save(model.state_dict()) writes. */
static encoder_names choose_names(loader *load) {
    encoder_names names = saved_names;
    if (loader_find(load, "layers.0.layernorm_before.weight")) {
        names.blocks = "layers.";
        names.qkv[0] = "attention.q_proj.";
        names.qkv[1] = "attention.k_proj.";
        names.qkv[2] = "attention.v_proj.";
        names.out = "attention.o_proj.";
        names.up = "mlp.fc1.";
        names.down = "mlp.fc2.";
    }
    return names;
}

static const config_key keys[] = {
    ENCODER_KEYS("12", "1e-12", "gelu"), PICTURE_KEYS, HEAD_KEYS, {"qkv_bias", .only = "true"}, {0}};

static const processor_class processors[] = {
    {"ViT", .size = "224", .filter = "bilinear", .mean = "0.5", .std = "0.5"},
    {"DeiT", .crops = true, .square = true, .size = "256", .crop_size = "224", .filter = "bicubic",
     .mean = "0.5", .std = "0.5"},
    {0}};

static void load_vit(loader *load, mmt_model *model) {
    vit_weights *w = model->weights;
    const size_t dim = model->info.dim = tensor_size(load, "embeddings.cls_token", 3, 2);
    const size_t rows = tensor_size(load, "embeddings.position_embeddings", 3, 1);
    const encoder_names names = choose_names(load);

    w->cls = bind_tensor(load, "embeddings.cls_token", SHAPE(1, 1, dim));
    w->positions = bind_tensor(load, "embeddings.position_embeddings", SHAPE(1, rows, dim));
    load_patches(load, &w->patches, "embeddings.patch_embeddings.projection.", dim, 0);
    load_pictures(load, &model->image, rows - 1, processors);
    w->encoder.form = (encoder_form){NORM_BEFORE, FINAL_NORM_ALL_ROWS, .pooling = POOL_ONE_ROW};
    load_encoder(load, &w->encoder, &names, dim, TOWER_FIRST);
    loader_skip(load, "embeddings.mask_token", ROLE_PARAMETER);
    loader_skip(load, "pooler.dense.", ROLE_PARAMETER);

    loader_leave(load, "vit.");
    load_outputs(load, &model->outputs, "classifier.");
    loader_skip(load, "classifier.weight", ROLE_ASIDE);
    loader_skip(load, "classifier.bias", ROLE_ASIDE);
    loader_skip(load, "decoder.0.", ROLE_ASIDE); /* of masked image modelling */
}

static const relative relatives[] = {
    {"this is a timm checkpoint; use the model's transformers folder, or convert it with transformers' "
     "convert_vit_timm_to_pytorch.py. For an mmt model with other names, use Python's mmt.export",
     .marks = {"patch_embed.proj.weight", "cls_token"}},
    {"a distilled DeiT has a second class token, which is not supported; use a DeiT whose model_type is vit",
     "deit",
     {"embeddings.distillation_token"}},
    {0},
};

const family vit_family = {
    .signature = {"vit", (const char *const[]){"embeddings.cls_token", NULL},
                  (const char *const[]){"embeddings.", "encoder.", "layers.", "layernorm.", NULL}, NULL},
    .configs = (const config_type[]){{"vit", {{.keys = keys}}}, {0}},
    .processors = processors,
    .relatives = relatives,
    .weights_size = sizeof(vit_weights),
    .load = load_vit,
    .forward = forward,
};
