/* Describes the tensors of an mmt model of any size, for a checkpoint with seeded values. */
#include "models/model.h"

#include <math.h>

enum { MAX_DEPTH = 1024, FIXED_TENSORS = 10, BLOCK_TENSORS = 12 };
static const size_t MAX_PARAMETERS = (size_t)1 << 31;

typedef struct tensor_list {
    arena *memory;
    random_tensor *items;
    size_t count, parameters;
    bool exhausted;
} tensor_list;

static void add(tensor_list *list, const char *scope, const char *stem, random_tensor item) {
    item.name = arena_printf(list->memory, "%s%s%s", scope, stem, item.name);
    list->exhausted |= !item.name;
    size_t count = 1;
    for (size_t axis = 0; axis < item.rank; axis++)
        count = size_mul(count, item.shape[axis]);
    list->parameters = size_add(list->parameters, count);
    list->items[list->count++] = item;
}

static void add_norm(tensor_list *list, const char *scope, const char *stem, size_t dim) {
    add(list, scope, stem, (random_tensor){"weight", 1, {dim}, 1, 0.1f});
    add(list, scope, stem, (random_tensor){"bias", 1, {dim}, 0, 0.1f});
}

/* With PyTorch's initial spread. */
static void add_linear(tensor_list *list, const char *scope, const char *stem, size_t outputs,
                       size_t inputs) {
    const float spread = 1 / sqrtf((float)inputs);
    add(list, scope, stem, (random_tensor){"weight", 2, {outputs, inputs}, 0, spread});
    add(list, scope, stem, (random_tensor){"bias", 1, {outputs}, 0, spread});
}

static void list_tensors(tensor_list *list, const settings *sizes) {
    const size_t dim = setting_size(sizes, SETTING_DIM), mlp_dim = setting_size(sizes, SETTING_MLP_DIM);
    const size_t patch = setting_size(sizes, SETTING_PATCH_SIZE),
                 channels = setting_size(sizes, SETTING_CHANNELS);
    const size_t max_tokens = setting_size(sizes, SETTING_MAX_TOKENS);
    size_t image[2];
    const size_t sides = setting_sizes(sizes, SETTING_IMAGE_SIZE, image);
    const size_t rows = size_add(size_mul(image[0] / patch, image[sides - 1] / patch), 1 + max_tokens);
    const float spread = 1 / ((float)patch * sqrtf((float)channels));

    add(list, "", "", (random_tensor){"cls_", 3, {1, 1, dim}, 0, 0.1f});
    add(list, "", "", (random_tensor){"pos_embed", 3, {1, rows, dim}, 0, 0.1f});
    add(list, "", "",
        (random_tensor){"patch_embed.proj.weight", 4, {dim, channels, patch, patch}, 0, spread});
    add(list, "", "", (random_tensor){"patch_embed.proj.bias", 1, {dim}, 0, spread});
    add(list, "", "",
        (random_tensor){"text_embed._emb.weight", 2, {setting_size(sizes, SETTING_VOCAB_SIZE), dim}, 0, 1});
    add(list, "", "", (random_tensor){"text_embed.pos_emb", 3, {1, max_tokens, dim}, 0, 0.1f});
    if (!setting_is(sizes, SETTING_FINAL_NORM, "no"))
        add_norm(list, "", "norm.", dim);
    add_linear(list, "", "head.", setting_size(sizes, SETTING_CLASSES), dim);
    for (size_t index = 0; index < setting_size(sizes, SETTING_DEPTH); index++) {
        const char *block = arena_printf(list->memory, "blocks.%zu.", index);
        list->exhausted |= !block;
        if (!block)
            return;
        add_norm(list, block, "norm1.", dim);
        add_norm(list, block, "norm2.", dim);
        add_linear(list, block, "attn.in_proj_", 3 * dim, dim);
        add_linear(list, block, "attn.out_proj.", dim, dim);
        add_linear(list, block, "mlp.0.", mlp_dim, dim);
        add_linear(list, block, "mlp.3.", dim, mlp_dim);
    }
}

const mmt_setting RANDOM_MODEL_DEFAULTS[] = {
    {"image_size", "224"}, {"patch_size", "16"}, {"channels", "3"}, {"vocab_size", "1000"},
    {"max_tokens", "32"},  {"dim", "256"},       {"depth", "4"},    {"heads", "4"},
    {"mlp_dim", "1024"},   {"classes", "10"},    {NULL, NULL}};

static mmt_status open_random(uint64_t seed, const mmt_load_options *options, arena *memory, checkpoint *file,
                              mmt_error *error) {
    settings sizes = {.memory = memory};
    TRY(settings_from_caller(&sizes, options->settings, options->setting_count, error));
    for (const mmt_setting *each = RANDOM_MODEL_DEFAULTS; each->name; each++)
        TRY(settings_offer(&sizes, setting_named(each->name), each->value, "default", error));
    const size_t depth = setting_size(&sizes, SETTING_DEPTH);
    if (depth > MAX_DEPTH)
        return FAIL(error, MMT_ERROR_LIMIT, "a random model of depth %zu is past the limit of %d", depth,
                    MAX_DEPTH);

    size_t image[2];
    setting_sizes(&sizes, SETTING_IMAGE_SIZE, image);
    const image_recipe limit = {.patch_size = setting_size(&sizes, SETTING_PATCH_SIZE),
                                .max_patches = MAX_SEQUENCE};
    TRY(check_patches(&limit, image[0], image[1], error));

    tensor_list list = {.memory = memory,
                        .items = ARENA_NEW(memory, random_tensor, FIXED_TENSORS + depth * BLOCK_TENSORS)};
    if (list.items)
        list_tensors(&list, &sizes);
    if (!list.items || list.exhausted)
        return FAIL_MEMORY(error);
    if (list.parameters > MAX_PARAMETERS)
        return FAIL(error, MMT_ERROR_LIMIT,
                    "a random model of these sizes is past the limit of %zu parameters", MAX_PARAMETERS);
    return checkpoint_open_random(seed, list.items, list.count, file, error);
}

mmt_status model_random_checkpoint(uint64_t seed, const mmt_load_options *options, checkpoint *file,
                                   mmt_error *error) {
    arena memory = {0};
    const mmt_status status = open_random(seed, options, &memory, file, error);
    arena_free(&memory);
    return status;
}
