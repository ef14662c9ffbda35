/* dinov2: transformers' DINOv2, a ViT with LayerScale. The vector is the normalised class token. */
#include "models/model.h"

#include <math.h>

typedef struct dinov2_weights {
    matrix cls;       /* [1, dim] */
    matrix positions; /* [1 + patches, dim]: the trained ones, resized to the picture's grid */
    patch_layer patches;
    encoder encoder;
} dinov2_weights;

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const dinov2_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const pixels *image = &samples[i].image;
        const matrix x = pass->sequences[i].rows;
        apply(work, w->positions, x, EPILOGUE_STORE);
        apply(work, w->cls, x, EPILOGUE_ADD);
        add_patches(work, &w->patches, image->values, image->height, image->width,
                    matrix_rows(x, 1, SIZE_MAX));
    }
    encode(work, &w->encoder, pass, vectors);
}

/* The four places on an axis of the trained grid that one new place is made of. */
typedef struct cubic_taps {
    size_t places[4];
    float weights[4];
} cubic_taps;

/* PyTorch's bicubic filter with align_corners=False: Keys' kernel with a = -0.75, and the edges repeated. */
static cubic_taps taps_for(size_t index, size_t count, size_t trained) {
    const float a = -0.75f, centre = (float)trained / (float)count * ((float)index + 0.5f) - 0.5f;
    cubic_taps taps;
    for (size_t t = 0; t < 4; t++) {
        const float place = floorf(centre) - 1 + (float)t, d = fabsf(place - centre);
        taps.places[t] = (size_t)fminf(fmaxf(place, 0), (float)(trained - 1));
        taps.weights[t] =
            d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
    }
    return taps;
}

static size_t side_of(matrix trained) {
    return (size_t)lround(sqrt((double)trained.rows - 1));
}

static void resize_positions(loader *load, mmt_model *model, matrix trained) {
    dinov2_weights *w = model->weights;
    const size_t down = model->image.height / w->patches.size, across = model->image.width / w->patches.size;
    const size_t dim = trained.cols, side = side_of(trained);
    w->positions = matrix_over(arena_zeroed(load->values, 1 + down * across, dim * sizeof(float)),
                               1 + down * across, dim);
    if (!loader_have(load, w->positions.data))
        return;
    memcpy(w->positions.data, trained.data, dim * sizeof(float));
    for (size_t patch = 0; patch < down * across; patch++) {
        const cubic_taps y = taps_for(patch / across, down, side), x = taps_for(patch % across, across, side);
        float *restrict out = matrix_row(w->positions, 1 + patch);
        for (size_t t = 0; t < 16; t++) {
            const float *in = matrix_row(trained, 1 + y.places[t / 4] * side + x.places[t % 4]);
            for (size_t i = 0; i < dim; i++)
                out[i] += y.weights[t / 4] * x.weights[t % 4] * in[i];
        }
    }
}

static const encoder_names saved_names = {
    .blocks = "encoder.layer.",
    .norm1 = "norm1.",
    .norm2 = "norm2.",
    .qkv = {"attention.attention.query.", "attention.attention.key.", "attention.attention.value."},
    .out = "attention.output.dense.",
    .up = "mlp.fc1.",
    .down = "mlp.fc2.",
    .gain1 = "layer_scale1.lambda1",
    .gain2 = "layer_scale2.lambda1",
    .final_norm = "layernorm.",
    .eps = "1e-6",
    .activation = "gelu",
};

/* transformers 5 renames the attention in memory, and so in what torch.save(model.state_dict()) writes. */
static encoder_names choose_names(loader *load) {
    encoder_names names = saved_names;
    if (loader_find(load, "encoder.layer.0.attention.q_proj.weight")) {
        memcpy(names.qkv, (const char *[]){"attention.q_proj.", "attention.k_proj.", "attention.v_proj."},
               sizeof names.qkv);
        names.out = "attention.o_proj.";
    }
    return names;
}

/* The config's image_size is that of training, and the processor's crop is the one in use. */
static const config_key keys[] = {ENCODER_KEYS("12", "1e-6", "gelu"),
                                  PATCH_KEYS,
                                  {"qkv_bias", .only = "true"},
                                  {"use_swiglu_ffn", .only = "false"},
                                  {0}};

static const processor_class processors[] = {{"Bit", .crops = true, .size = "224", .filter = "bicubic",
                                              .mean = "0.48145466,0.4578275,0.40821073",
                                              .std = "0.26862954,0.26130258,0.27577711"},
                                             {0}};

/* What the published folders set, for weights that come without a processor. */
static const processor_class published = {"Bit",
                                          .crops = true,
                                          .size = "256",
                                          .crop_size = "224",
                                          .filter = "bicubic",
                                          .mean = "0.485,0.456,0.406",
                                          .std = "0.229,0.224,0.225"};

static void load_dinov2(loader *load, mmt_model *model) {
    dinov2_weights *w = model->weights;
    const size_t dim = model->info.dim = tensor_size(load, "embeddings.cls_token", 3, 2);
    const size_t rows = tensor_size(load, "embeddings.position_embeddings", 3, 1);
    const encoder_names names = choose_names(load);

    w->cls = bind_tensor(load, "embeddings.cls_token", SHAPE(1, 1, dim));
    load_patches(load, &w->patches, "embeddings.patch_embeddings.projection.", dim, 0);
    load_pictures(load, &model->image, 0, &published);
    arena brief = {0};
    const matrix trained =
        read_tensor_now(load, "embeddings.position_embeddings", SHAPE(1, rows, dim), &brief);
    if (load->status == MMT_OK && (rows < 2 || side_of(trained) * side_of(trained) != rows - 1))
        loader_fail(load, MMT_ERROR_FORMAT, "its %zu positions are not a class token and a square grid",
                    rows);
    if (load->status == MMT_OK)
        resize_positions(load, model, trained);
    arena_free(&brief);
    w->encoder.form =
        (encoder_form){NORM_BEFORE, FINAL_NORM_ALL_ROWS, .layer_scale = true, .pooling = POOL_ONE_ROW};
    load_encoder(load, &w->encoder, &names, dim, TOWER_FIRST);
    loader_skip(load, "embeddings.mask_token", ROLE_PARAMETER);

    loader_leave(load, "dinov2.");
    load_outputs(load, &model->outputs, NULL);
    loader_skip(load, "classifier.", ROLE_ASIDE); /* it reads the mean of the patches too */
}

static const relative relatives[] = {
    {"DINOv2 with registers is not supported; use a model without them, such as facebook/dinov2-base",
     "dinov2_with_registers",
     {"embeddings.register_tokens"}},
    {0},
};

const family dinov2_family = {
    .signature = {"dinov2", (const char *const[]){"encoder.layer.0.layer_scale1.lambda1", NULL},
                  (const char *const[]){"embeddings.", "encoder.", "layernorm.", NULL}, NULL},
    .configs = (const config_type[]){{"dinov2", {{.keys = keys}}}, {0}},
    .processors = processors,
    .relatives = relatives,
    .weights_size = sizeof(dinov2_weights),
    .load = load_dinov2,
    .forward = forward,
};
