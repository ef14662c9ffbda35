/* Loads the shared encoder from a family's description of it. */
#include "models/load/parts.h"

const encoder_names vit_encoder_names = {
    .blocks = "encoder.layer.",
    .norm1 = "layernorm_before.",
    .norm2 = "layernorm_after.",
    .qkv = {"attention.attention.query.", "attention.attention.key.", "attention.attention.value."},
    .out = "attention.output.dense.",
    .up = "intermediate.dense.",
    .down = "output.dense.",
    .norm = "layernorm.",
    .eps = "1e-12",
    .activation = "gelu",
};

size_t load_heads(loader *load, setting_id id, size_t dim) {
    const char *name = setting_describe(id)->name;
    if (!loader_setting(load, id, NULL)) {
        loader_fail(
            load, MMT_ERROR_SETTING,
            "the tensors don't tell the number of attention heads: give --%s N (the setting \"%s\"), or "
            "num_attention_heads in a config.json with \"model_type\": \"%s\"%s",
            id == SETTING_HEADS ? "heads" : "text-heads", name, load->kind->name,
            load->kind == &mmt_family.signature ? "; 4 is usual for mmt" : "");
        return 1;
    }
    const size_t heads = setting_size(&load->settings, id);
    if (heads > 0 && dim % heads == 0)
        return heads;
    loader_fail(load, MMT_ERROR_SETTING, "%s is %zu (from %s), which does not divide the width of %zu", name,
                heads, load->settings.origin[id], dim);
    return 1;
}

linear_layer *bind_heads(loader *load, weight_stack *stack, size_t first, size_t dim, size_t heads,
                         unsigned flags) {
    linear_layer *layers = ARENA_NEW(load->memory, linear_layer, heads);
    for (size_t h = 0; h < heads && loader_have(load, layers); h++)
        bind_slice(load, stack, &layers[h], first + h * (dim / heads), dim / heads, flags);
    return layers;
}

static void load_block(loader *load, encoder *net, size_t index, const encoder_names *names, float eps) {
    encoder_block *block = &net->blocks[index];
    const size_t dim = net->dim;
    const char *outer = load->scope;
    load->scope = NAME(load, "%s%s%zu.", outer, names->blocks, index);

    block->norm1 = bind_norm(load, names->norm1, dim, eps);
    block->norm2 = bind_norm(load, names->norm2, dim, eps);
    weight_stack *qkv = names->qkv[1] ? bind_stack(load, names->qkv, 3, SHAPE(dim, dim), 0)
                                      : bind_stack(load, names->qkv, 1, SHAPE(3 * dim, dim), 0);
    bind_slice(load, qkv, &block->qkv, 0, 3 * dim, 0);
    if (index + 1 == net->depth) {
        bind_slice(load, qkv, &net->last.query, 0, dim, 0);
        net->last.keys = bind_heads(load, qkv, dim, dim, net->heads, BIND_TRANSPOSED);
        net->last.values = bind_heads(load, qkv, 2 * dim, dim, net->heads, 0);
    }
    bind_linear(load, &block->out, names->out, SHAPE(dim, dim), 0);
    bind_linear(load, &block->up, names->up, SHAPE(net->mlp_dim, dim), 0);
    bind_linear(load, &block->down, names->down, SHAPE(dim, net->mlp_dim), 0);
    load->scope = outer;
}

/* A block counts if either of two of its tensors is there, so that the lack of one is reported as such. */
static size_t count_blocks(loader *load, const encoder_names *names) {
    size_t depth = 1;
    while (loader_find(load, NAME(load, "%s%zu.%sweight", names->blocks, depth, names->norm1)) ||
           loader_find(load, NAME(load, "%s%zu.%sweight", names->blocks, depth, names->up)))
        depth++;
    return depth;
}

void load_encoder(loader *load, mmt_model *model, encoder *net, const encoder_names *names, size_t dim,
                  encoder_place place) {
    const bool first = place == ENCODER_FIRST;
    net->dim = dim;
    net->mlp_dim = tensor_size(load, NAME(load, "%s0.%sweight", names->blocks, names->up), 2, 0);
    net->depth = count_blocks(load, names);
    if (first) {
        loader_agree(load, SETTING_DIM, dim);
        loader_agree(load, SETTING_MLP_DIM, net->mlp_dim);
        loader_agree(load, SETTING_DEPTH, net->depth);
    }
    net->heads = load_heads(load, first ? SETTING_HEADS : SETTING_TEXT_HEADS, dim);
    const size_t activation =
        loader_choice(load, first ? SETTING_ACTIVATION : SETTING_TEXT_ACTIVATION, names->activation);
    net->activation = activation == 0 ? EPILOGUE_GELU : EPILOGUE_QUICK_GELU;
    const setting_id eps_id = first ? SETTING_NORM_EPS : SETTING_TEXT_NORM_EPS;
    const float eps =
        loader_setting(load, eps_id, names->eps) ? (float)setting_real(&load->settings, eps_id) : 0;

    net->blocks = ARENA_NEW(load->memory, encoder_block, net->depth);
    for (size_t index = 0; index < net->depth && loader_have(load, net->blocks); index++)
        load_block(load, net, index, names, eps);
    net->norm = bind_norm(load, names->norm, dim, eps);
    if (!model->info.depth) {
        model->info.depth = net->depth;
        model->info.heads = net->heads;
    }
}
