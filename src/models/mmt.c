/* mmt: the fused encoder of a picture and a text. */
#include "base/span.h"
#include "models/model.h"

typedef struct mmt_weights {
    matrix cls;       /* [1, dim]; a model that pools by the mean may have none */
    matrix positions; /* [cls.rows + patches + max_tokens, dim] */
    patch_layer patches;
    matrix token_table;    /* [vocab_size, dim] */
    matrix text_positions; /* [max_tokens, dim] */
    encoder encoder;
} mmt_weights;

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const mmt_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const sample *in = &samples[i];
        const matrix x = pass->sequences[i].rows; /* class token, patches, text */
        const matrix picture = matrix_rows(x, 0, in->layout.first_id),
                     text = matrix_rows(x, picture.rows, SIZE_MAX);

        apply(work, matrix_rows(w->positions, 0, picture.rows), picture, EPILOGUE_STORE);
        apply(work, w->cls, picture, EPILOGUE_ADD);
        add_patches(work, &w->patches, in->image.values, in->image.height, in->image.width,
                    matrix_rows(picture, w->cls.rows, SIZE_MAX));
        look_up(work, matrix_rows(w->positions, picture.rows, SIZE_MAX), in->text.positions, text,
                EPILOGUE_STORE);
        look_up(work, w->token_table, in->text.values, text, EPILOGUE_ADD);
        look_up(work, w->text_positions, in->text.positions, text, EPILOGUE_ADD);
    }
    encode(work, &w->encoder, pass, vectors);
}

static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    const mmt_weights *w = model->weights;
    (void)error;
    if (!w->cls.rows)
        layout_without_class_token(&input->layout);
    if (w->encoder.form.pooling == POOL_MEAN)
        input->layout.pooled = SIZE_MAX;
    return MMT_OK;
}

static const encoder_names own_names = {
    .blocks = "blocks.",
    .norm1 = "norm1.",
    .norm2 = "norm2.",
    .qkv = {"attn.in_proj_"},
    .out = "attn.out_proj.",
    .up = "mlp.0.",
    .down = "mlp.3.",
    .final_norm = "norm.",
    .eps = "1e-5",
    .activation = "gelu",
    .heads_hint = "; 4 is usual for mmt",
};

/* The first nn.TransformerEncoderLayer under any attribute, or NULL. One in a numbered list goes before one
 * that stands alone, which may be only the template that the list was copied from. */
static const char *find_pytorch_layer(loader *load) {
    static const char mark[] = "self_attn.in_proj_weight";
    const char *found = NULL;
    for (const tensor *t = load->file->tensors; t < load->file->tensors + load->file->tensor_count; t++)
        if (starts_with(t->name, load->prefix) && ends_with(t->name, mark) &&
            !(found && ends_with(found, ".0."))) {
            const char *name = t->name + strlen(load->prefix);
            found = NAME(load, "%.*s", (int)(strlen(name) - strlen(mark)), name);
        }
    return found;
}

/* PyTorch's own layer defaults to post-norm and ReLU, and is as often set to pre-norm and GELU. */
static encoder_names choose_names(loader *load) {
    encoder_names names = own_names;
    const char *layer = loader_find(load, "blocks.0.attn.in_proj_weight") ? NULL : find_pytorch_layer(load);
    if (!layer) {
        names.down = loader_find(load, "blocks.0.mlp.2.weight") && !loader_find(load, "blocks.0.mlp.3.weight")
                         ? "mlp.2."
                         : names.down;
        return names;
    }
    names.lone_block = !ends_with(layer, ".0.");
    names.blocks = names.lone_block ? layer : NAME(load, "%.*s", (int)strlen(layer) - 2, layer);
    names.qkv[0] = "self_attn.in_proj_";
    names.out = "self_attn.out_proj.";
    names.up = "linear1.";
    names.down = "linear2.";
    names.activation = NULL;
    if (ends_with(names.blocks, ".layers.")) { /* nn.TransformerEncoder may hold the final norm */
        const char *inner =
            NAME(load, "%.*snorm.", (int)(strlen(names.blocks) - strlen("layers.")), names.blocks);
        names.final_norm = loader_find(load, NAME(load, "%sweight", inner)) ? inner : names.final_norm;
    }
    return names;
}

static encoder_form load_form(loader *load, const encoder_names *names) {
    const char *norm_first = names->activation ? "yes" : NULL;
    loader_require(load, SETTING_NORM_FIRST, norm_first,
                   "the norm_first of nn.TransformerEncoderLayer, whose default is no");
    encoder_form form = {.norms =
                             loader_flag(load, SETTING_NORM_FIRST, norm_first) ? NORM_BEFORE : NORM_AFTER};
    form.final_norm = (final_norm)loader_choice(
        load, SETTING_FINAL_NORM, "yes",
        CHOICES({"yes", FINAL_NORM_ALL_ROWS}, {"pooled", FINAL_NORM_POOLED}, {"no", FINAL_NORM_NONE}));
    form.pooling = load_pooling(load, "cls");
    if (form.final_norm != FINAL_NORM_NONE && !loader_find(load, NAME(load, "%sweight", names->final_norm)))
        loader_fail(load, MMT_ERROR_FORMAT,
                    "tensor %s%sweight is missing; if the model has no norm after its last block, "
                    "give the setting \"final_norm\" as no",
                    load->prefix, names->final_norm);
    return form;
}

static void load_mmt(loader *load, mmt_model *model) {
    mmt_weights *w = model->weights;
    const encoder_names names = choose_names(load);
    w->encoder.form = load_form(load, &names);
    const bool has_cls = w->encoder.form.pooling != POOL_MEAN || loader_find(load, "cls_");
    const size_t dim = model->info.dim = tensor_size(load, has_cls ? "cls_" : "pos_embed", 3, 2);
    const size_t max_tokens = tensor_size(load, "text_embed.pos_emb", 3, 1);
    const size_t rows = tensor_size(load, "pos_embed", 3, 1);
    if (rows <= has_cls + max_tokens)
        loader_fail(load, MMT_ERROR_FORMAT,
                    "tensor pos_embed has %zu rows, too few for a class token, a patch and %zu ids", rows,
                    max_tokens);

    if (has_cls)
        w->cls = bind_tensor(load, "cls_", SHAPE(1, 1, dim));
    w->positions = bind_tensor(load, "pos_embed", SHAPE(1, rows, dim));
    w->text_positions = bind_tensor(load, "text_embed.pos_emb", SHAPE(1, max_tokens, dim));
    w->token_table = load_texts(load, &model->text, "text_embed._emb.weight", dim, max_tokens, NULL);
    const bool masked = loader_flag(load, SETTING_MASK_PADDING, "no");
    model->text.mask = masked ? MASK_ALL_PADS : MASK_NOTHING;
    load_padding(load, &model->text, masked);
    load_patches(load, &w->patches, "patch_embed.proj.", dim, 0);
    load_pictures(load, &model->image, rows - has_cls - max_tokens, NULL);
    load_encoder(load, &w->encoder, &names, dim, TOWER_FIRST);

    /* The PyTorch module never calls its head in `forward`, so only labels or a named head show that the head
     * was trained. */
    if (load_outputs(load, &model->outputs, loader_setting(load, SETTING_LABELS, NULL) ? "head." : NULL) &&
        loader_find(load, "head.weight")) {
        model->outputs.no_head =
            "an mmt checkpoint's head is often untrained: if yours was trained, name it in the "
            "setting \"head\", or give the setting \"labels\"";
        loader_agree(load, SETTING_CLASSES, tensor_size(load, "head.weight", 2, 0));
    }
    loader_skip(load, "head.weight", ROLE_PARAMETER);
    loader_skip(load, "head.bias", ROLE_PARAMETER);
}

const family mmt_family = {
    .signature = {"mmt", (const char *const[]){"cls_", "text_embed._emb.weight", NULL},
                  (const char *const[]){"patch_embed.", "text_embed.", "blocks.", "norm.", NULL},
                  ". Python's mmt.export takes an mmt model whose attributes have other names"},
    .configs = (const config_type[]){{.name = "mmt"}, {0}},
    .weights_size = sizeof(mmt_weights),
    .load = load_mmt,
    .arrange = arrange,
    .forward = forward,
};
