/* mmt: the fused encoder of a picture and a text. */
#include "models/load/parts.h"

typedef struct mmt_weights {
    matrix cls;       /* [1, dim] */
    matrix positions; /* [1 + patches + max_tokens, dim] */
    patch_layer patches;
    matrix words;          /* [vocab_size, dim] */
    matrix word_positions; /* [max_tokens, dim] */
    encoder encoder;
} mmt_weights;

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const mmt_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const sample *in = &samples[i];
        const matrix x = pass->sequences[i].rows; /* class token, patches, text */
        const matrix patches = matrix_rows(x, 1, in->layout.first_id - 1);
        const matrix text = matrix_rows(x, in->layout.first_id, in->text.count);

        apply(work, matrix_rows(w->positions, 0, x.rows), x, EPILOGUE_STORE);
        apply(work, w->cls, matrix_rows(x, 0, 1), EPILOGUE_ADD);
        add_patches(work, &w->patches, in->image.values, in->image.height, in->image.width, patches);
        look_up(work, w->words, in->text.values, text, EPILOGUE_ADD);
        apply(work, matrix_rows(w->word_positions, 0, text.rows), text, EPILOGUE_ADD);
    }
    encode(work, &w->encoder, pass, vectors);
}

static const encoder_names names = {
    .blocks = "blocks.",
    .norm1 = "norm1.",
    .norm2 = "norm2.",
    .qkv = {"attn.in_proj_"},
    .out = "attn.out_proj.",
    .up = "mlp.0.",
    .down = "mlp.3.",
    .norm = "norm.",
    .eps = "1e-5",
    .activation = "gelu",
};

static const picture_defaults pictures = {
    .resize = "stretch", .filter = "bilinear", .rounding = "even", .mean = "0", .std = "1"};

static void load_mmt(loader *load, mmt_model *model) {
    mmt_weights *w = model->weights;
    const size_t dim = model->info.dim = tensor_size(load, "cls_", 3, 2);
    const size_t max_tokens = tensor_size(load, "text_embed.pos_emb", 3, 1);
    const size_t rows = tensor_size(load, "pos_embed", 3, 1);
    if (rows < max_tokens + 2)
        loader_fail(load, MMT_ERROR_FORMAT,
                    "tensor pos_embed has %zu rows, too few for a class token, a patch and %zu ids", rows,
                    max_tokens);

    w->cls = bind_tensor(load, "cls_", SHAPE(1, 1, dim));
    w->positions = bind_tensor(load, "pos_embed", SHAPE(1, rows, dim));
    w->word_positions = bind_tensor(load, "text_embed.pos_emb", SHAPE(1, max_tokens, dim));
    w->words = load_texts(load, model, "text_embed._emb.weight", dim, max_tokens, NULL);
    load_padding(load, model, false);
    load_pictures(load, model, &w->patches, "patch_embed.proj.", 0, dim, rows - 1 - max_tokens, &pictures);
    load_encoder(load, model, &w->encoder, &names, dim, ENCODER_FIRST);

    /* The model's own forward pass never calls its head, so only labels or a name show that it was trained.
     */
    if (!load_head(load, model, loader_setting(load, SETTING_LABELS, NULL) ? "head." : NULL) &&
        loader_find(load, "head.weight")) {
        model->head.missing = "an mmt checkpoint's head is often untrained: if yours was trained, say so "
                              "with --head head, or give --labels (the settings \"head\" and \"labels\")";
        loader_agree(load, SETTING_CLASSES, tensor_size(load, "head.weight", 2, 0));
    }
    loader_skip(load, "head.weight", ROLE_PARAMETER);
    loader_skip(load, "head.bias", ROLE_PARAMETER);
}

const family mmt_family = {
    .signature = {"mmt", (const char *const[]){"cls_", "text_embed._emb.weight", NULL},
                  (const char *const[]){"patch_embed.", "text_embed.", "blocks.", "norm.", NULL}},
    .weights_size = sizeof(mmt_weights),
    .load = load_mmt,
    .forward = forward,
};
