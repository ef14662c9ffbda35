/* Loads the shared encoder from a family's description of it. */
#include "load/parts.h"

size_t load_heads(loader *load, setting_id id, size_t dim, const char *hint) {
    const char *name = setting_name(id);
    if (!loader_setting(load, id, NULL)) {
        loader_fail(load, MMT_ERROR_SETTING,
                    "the tensors don't tell the number of attention heads: give the setting \"%s\", or "
                    "num_attention_heads in a config.json%s",
                    name, hint ? hint : "");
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

void bind_one_query(loader *load, weight_stack *qkv, const encoder *net, pooled_projections *layers) {
    bind_slice(load, qkv, &layers->query, 0, net->dim, 0);
    layers->keys = bind_heads(load, qkv, net->dim, net->dim, net->heads, BIND_TRANSPOSED);
    layers->values = bind_heads(load, qkv, 2 * net->dim, net->dim, net->heads, 0);
}

static const char *block_stem(loader *load, const encoder_names *names, size_t index) {
    return names->lone_block ? names->blocks : NAME(load, "%s%zu.", names->blocks, index);
}

/* The last layer of a branch. */
static void bind_closing(loader *load, const encoder *net, linear_layer *layer, const char *stem,
                         size_t inputs, const char *gain, unsigned flags) {
    weight_stack *stack = bind_stack(load, &stem, 1, SHAPE(net->dim, inputs), 0);
    bind_slice(load, stack, layer, 0, net->dim, flags);
    if (net->form.layer_scale)
        bind_gain(load, stack, gain);
}

static void load_block(loader *load, encoder *net, size_t index, const encoder_names *names, unsigned flags) {
    encoder_block *block = &net->blocks[index];
    const size_t dim = net->dim;
    const char *outer = load->scope;
    load->scope = NAME(load, "%s%s", outer, block_stem(load, names, index));

    block->norm1 = bind_norm(load, names->norm1, dim, net->norm.eps);
    block->norm2 = bind_norm(load, names->norm2, dim, net->norm.eps);
    weight_stack *qkv = names->qkv[1] ? bind_stack(load, names->qkv, 3, SHAPE(dim, dim), 0)
                                      : bind_stack(load, names->qkv, 1, SHAPE(3 * dim, dim), 0);
    bind_slice(load, qkv, &block->qkv, 0, 3 * dim, flags);
    if (index + 1 == net->depth && net->form.pooling == POOL_ONE_ROW)
        bind_one_query(load, qkv, net, &net->last);
    bind_closing(load, net, &block->out, names->out, dim, names->gain1, flags);
    bind_linear(load, &block->up, names->up, SHAPE(net->mlp_dim, dim), flags);
    bind_closing(load, net, &block->down, names->down, net->mlp_dim, names->gain2, flags);
    load->scope = outer;
}

/* How much rounding a block can take at i8. The first sees the nearly equal patches of a flat picture, whose
 * errors all point one way. Errors then grow from block to block, so only a shallow encoder can afford coarse
 * bytes. */
static unsigned byte_flags(const encoder *net, size_t index, tower_id tower) {
    enum { SHALLOW = 6 };
    if (net->form.norms == NORM_AFTER || tower == TOWER_TEXT)
        return 0;
    return index == 0 ? BIND_FINE : net->depth <= SHALLOW ? BIND_COARSE : 0;
}

static const tensor *find_in_block(loader *load, const encoder_names *names, size_t index, const char *stem) {
    return loader_find(load, NAME(load, "%s%sweight", block_stem(load, names, index), stem));
}

/* A block counts if either of two of its tensors is there, so that the lack of one is reported as such. */
static size_t count_blocks(loader *load, const encoder_names *names) {
    size_t depth = 1;
    while (!names->lone_block &&
           (find_in_block(load, names, depth, names->norm1) || find_in_block(load, names, depth, names->up)))
        depth++;
    return depth;
}

static activation load_activation(loader *load, setting_id id, const char *fallback) {
    loader_require(load, id, fallback, "the activation in the blocks");
    return (activation)loader_choice(load, id, fallback,
                                     CHOICES({"gelu", ACTIVATION_GELU}, {"gelu_tanh", ACTIVATION_GELU_TANH},
                                             {"quick_gelu", ACTIVATION_QUICK_GELU},
                                             {"relu", ACTIVATION_RELU}));
}

pooling load_pooling(loader *load, const char *fallback) {
    return (pooling)loader_choice(load, SETTING_POOLING, fallback,
                                  CHOICES({"cls", POOL_ONE_ROW}, {"mean", POOL_MEAN}));
}

void load_encoder(loader *load, encoder *net, const encoder_names *names, size_t dim, tower_id tower) {
    const size_t mlp_dim =
        tensor_size(load, NAME(load, "%s%sweight", block_stem(load, names, 0), names->up), 2, 0);
    net->dim = load->widths[tower] = loader_agree(load, setting_in(tower, SETTING_DIM), dim);
    net->mlp_dim = loader_agree(load, setting_in(tower, SETTING_MLP_DIM), mlp_dim);
    net->depth = loader_agree(load, setting_in(tower, SETTING_DEPTH), count_blocks(load, names));
    net->heads = load_heads(load, setting_in(tower, SETTING_HEADS), dim, names->heads_hint);
    net->form.activation = load_activation(load, setting_in(tower, SETTING_ACTIVATION), names->activation);
    if (loader_setting(load, setting_in(tower, SETTING_NORM_EPS), names->eps))
        net->norm.eps = (float)setting_real(&load->settings, setting_in(tower, SETTING_NORM_EPS));

    net->blocks = ARENA_NEW(load->memory, encoder_block, net->depth);
    for (size_t index = 0; index < net->depth && loader_have(load, net->blocks); index++)
        load_block(load, net, index, names, byte_flags(net, index, tower));
    if (net->form.final_norm != FINAL_NORM_NONE)
        net->norm = bind_norm(load, names->final_norm, dim, net->norm.eps);
    if (!load->info->depth) {
        load->info->depth = net->depth;
        load->info->heads = net->heads;
    }
}
