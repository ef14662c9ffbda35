/* Loads a non-local block. Linear steps that follow one another are multiplied into one before the weights
 * are packed. */
#include "models/nonlocal.h"

#include "load/bind.h"
#include "load/jobs.h"
#include "load/leftovers.h"
#include "load/recognise.h"

#include <math.h>

/* What a library calls the parts of its block, and what its names settle. */
typedef struct dialect {
    signature signature;
    const char *theta, *phi, *g, *out, *norm; /* stems */
    const char *scale;                        /* of embedded Gaussian; NULL if it may be either way */
    bool pool_first;                          /* by a window that no name shows */
    bool halves;                              /* it pools afterwards, by 2 along each axis but time */
    bool bias_unless_norm;                    /* `out` has a bias exactly when no norm follows */
} dialect;

/* Whatever else lies under a block's prefix would change its result. */
static const char *const everything[] = {"", NULL};

#define MMCV_NAMES                                                                                           \
    .theta = "theta.conv.", .out = "conv_out.conv.", .norm = "conv_out.bn.", .bias_unless_norm = true

static const dialect dialects[] = {
    {{"mmcv's NonLocal", (const char *const[]){"g.conv.weight", NULL}, everything, NULL},
     MMCV_NAMES,
     .phi = "phi.conv.",
     .g = "g.conv."},
    {{"mmcv's sub-sampled NonLocal", (const char *const[]){"g.0.conv.weight", NULL}, everything, NULL},
     MMCV_NAMES,
     .phi = "phi.0.conv.",
     .g = "g.0.conv.",
     .halves = true},
    {{"pytorchvideo's NonLocal", (const char *const[]){"conv_theta.weight", NULL}, everything, NULL},
     .theta = "conv_theta.",
     .phi = "conv_phi.",
     .g = "conv_g.",
     .out = "conv_out.",
     .norm = "norm.",
     .scale = "sqrt",
     .pool_first = true},
};

static const char PERCEPTRON[] = "concat_project.conv.weight";

/* A convolution with a kernel of 1. */
typedef struct affine {
    matrix weight; /* [outputs, inputs]; no rows if there is no such layer */
    float *bias;
} affine;

typedef struct batch_norm {
    const float *mean, *variance; /* NULL if there is no norm */
    const float *weight, *bias;
    double eps;
} batch_norm;

typedef struct block_tensors {
    affine theta, phi, g, out;
    batch_norm norm;
    const float *perceptron; /* [2 inner]: theta's half, then phi's */
} block_tensors;

/* ---- Settings ---- */

static const tensor *find_part(loader *load, const char *stem, const char *name) {
    return loader_find(load, NAME(load, "%s%s", stem, name));
}

static nonlocal_mode load_mode(loader *load, const dialect *names) {
    const char *shown = loader_find(load, PERCEPTRON)              ? "concatenation"
                        : !find_part(load, names->theta, "weight") ? "gaussian"
                                                                   : NULL;
    if (!loader_setting(load, SETTING_MODE, shown)) {
        loader_fail(load, MMT_ERROR_SETTING,
                    "the tensors don't tell the block's mode: give the setting \"mode\", embedded_gaussian "
                    "(which pytorchvideo calls softmax) or dot_product");
        return NONLOCAL_GAUSSIAN;
    }
    const char *given = load->settings.value[SETTING_MODE];
    const nonlocal_mode mode = (nonlocal_mode)loader_choice(
        load, SETTING_MODE, shown,
        CHOICES({"gaussian", NONLOCAL_GAUSSIAN}, {"embedded_gaussian", NONLOCAL_EMBEDDED_GAUSSIAN},
                {"softmax", NONLOCAL_EMBEDDED_GAUSSIAN}, {"dot_product", NONLOCAL_DOT_PRODUCT},
                {"concatenation", NONLOCAL_CONCATENATION}));
    if (shown ? strcmp(given, shown) != 0 : mode == NONLOCAL_GAUSSIAN || mode == NONLOCAL_CONCATENATION)
        loader_fail(load, MMT_ERROR_SETTING, "mode is %s, but the tensors are those of %s", given,
                    shown ? shown : "embedded_gaussian or dot_product");
    return mode;
}

static float load_scale(loader *load, const char *fallback, size_t inner) {
    if (!loader_setting(load, SETTING_SCALE, fallback)) {
        loader_fail(load, MMT_ERROR_SETTING,
                    "the tensors don't tell the softmax's scale: give the setting \"scale\", sqrt for mmcv's "
                    "use_scale=True (its default) or 1 for use_scale=False");
        return 1;
    }
    const double scale = setting_real(&load->settings, SETTING_SCALE);
    return (float)(scale > 0 ? scale : 1 / sqrt((double)inner));
}

static extent load_window(loader *load, const dialect *names, size_t axes) {
    if (names->halves)
        return (extent){{1, axes > 1 ? 2 : 1, 2}};
    double sides[3] = {1, 1, 1};
    if (names->pool_first && !loader_setting(load, SETTING_POOL, NULL))
        loader_fail(load, MMT_ERROR_SETTING,
                    "the tensors don't tell whether keys are pooled: give the setting \"pool\", none or "
                    "pytorchvideo's pool_size, such as 1x2x2");
    else if (names->pool_first && setting_size(&load->settings, SETTING_POOL) > 0)
        setting_reals(&load->settings, SETTING_POOL, sides);
    return (extent){{(size_t)sides[0], (size_t)sides[1], (size_t)sides[2]}};
}

/* ---- Binding ---- */

/* One that PyTorch may leave out is then all `absent`. */
static float *bind_optional(loader *load, const char *stem, const char *name, size_t count, float absent) {
    if (find_part(load, stem, name))
        return bind_tensor(load, NAME(load, "%s%s", stem, name), SHAPE(count)).data;
    float *values = ARENA_NEW(&load->scratch, float, count);
    for (size_t i = 0; i < count && loader_have(load, values); i++)
        values[i] = absent;
    return values;
}

static affine bind_affine(loader *load, const char *stem, size_t outputs, size_t inputs, size_t axes) {
    const tensor_shape shape = {2 + axes, {outputs, inputs, 1, 1, 1}};
    const float *weight = bind_tensor(load, NAME(load, "%sweight", stem), shape).data;
    return (affine){matrix_over(weight, outputs, inputs), bind_optional(load, stem, "bias", outputs, 0)};
}

static batch_norm bind_batch_norm(loader *load, const dialect *names, size_t channels) {
    const char *stem = names->norm;
    batch_norm norm = {0};
    const bool has_eps = loader_setting(load, SETTING_NORM_EPS, "1e-5");
    if (!find_part(load, stem, "running_mean")) {
        if (find_part(load, stem, "weight") ||
            (names->bias_unless_norm && !find_part(load, names->out, "bias")))
            loader_fail(load, MMT_ERROR_UNSUPPORTED,
                        "the block ends in a norm that has no tensor %s%srunning_mean; only BatchNorm with "
                        "running statistics is supported",
                        load->scope, stem);
        return norm;
    }
    norm.eps = has_eps ? setting_real(&load->settings, SETTING_NORM_EPS) : 0;
    norm.mean = bind_tensor(load, NAME(load, "%srunning_mean", stem), SHAPE(channels)).data;
    norm.variance = bind_tensor(load, NAME(load, "%srunning_var", stem), SHAPE(channels)).data;
    norm.weight = bind_optional(load, stem, "weight", channels, 1);
    norm.bias = bind_optional(load, stem, "bias", channels, 0);
    loader_skip(load, NAME(load, "%snum_batches_tracked", stem), ROLE_ASIDE);
    return norm;
}

/* Sets the block's channels and axes from g's weight, and returns the inner channels. */
static size_t measure(loader *load, const dialect *names, mmt_nonlocal *block) {
    const char *name = NAME(load, "%sweight", names->g);
    const tensor *g = loader_find(load, name);
    const size_t rank = g ? size_min(size_max(g->rank, 3), 5) : 3;
    block->axes = rank - 2;
    block->channels = tensor_size(load, name, rank, 1);
    const size_t inner = tensor_size(load, name, rank, 0);
    if (size_max(inner, block->channels) > MAX_LINEAR_INPUTS)
        loader_fail(load, MMT_ERROR_LIMIT, "tensor %s%s has more channels than the limit of %d", load->scope,
                    name, MAX_LINEAR_INPUTS);
    return load->status == MMT_OK ? inner : 1;
}

static block_tensors bind_block(loader *load, const dialect *names, mmt_nonlocal *block) {
    const size_t inner = measure(load, names, block), channels = block->channels, axes = block->axes;
    nonlocal_block *net = &block->net;
    net->mode = load_mode(load, names);
    if (net->mode == NONLOCAL_GAUSSIAN || net->mode == NONLOCAL_EMBEDDED_GAUSSIAN)
        net->scale = load_scale(load, net->mode == NONLOCAL_GAUSSIAN ? "1" : names->scale, inner);
    net->window = load_window(load, names, axes);
    net->pool_first = names->pool_first;

    block_tensors t = {.g = bind_affine(load, names->g, inner, channels, axes)};
    if (net->mode != NONLOCAL_GAUSSIAN) {
        t.theta = bind_affine(load, names->theta, inner, channels, axes);
        t.phi = bind_affine(load, names->phi, inner, channels, axes);
    }
    if (net->mode == NONLOCAL_CONCATENATION)
        t.perceptron = bind_tensor(load, PERCEPTRON, SHAPE(1, 2 * inner, 1, 1)).data;
    t.out = bind_affine(load, names->out, channels, inner, axes);
    t.norm = bind_batch_norm(load, names, channels);
    return t;
}

/* ---- Folding and packing ---- */

static void fold_norm(loader *load, const batch_norm *norm, affine layer) {
    for (size_t row = 0; norm->mean && row < layer.weight.rows; row++) {
        if (norm->variance[row] < 0)
            loader_fail(load, MMT_ERROR_FORMAT, "BatchNorm's running_var is negative in channel %zu", row);
        const double gain = norm->weight[row] / sqrt(norm->variance[row] + norm->eps);
        float *weights = matrix_row(layer.weight, row);
        for (size_t i = 0; i < layer.weight.cols; i++)
            weights[i] = (float)(weights[i] * gain);
        layer.bias[row] = (float)(((double)layer.bias[row] - norm->mean[row]) * gain + norm->bias[row]);
    }
}

/* The first of `count` values, `step` apart, becomes their sum under the weights. */
static void fold_column(const float *weights, size_t count, float *values, size_t step) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)weights[i] * values[i * step];
    values[0] = (float)sum;
}

/* Leaves the layer with one output: the weighted sum of those that it had. */
static void fold_outputs(const float *weights, affine *layer) {
    for (size_t i = 0; i < layer->weight.cols; i++)
        fold_column(weights, layer->weight.rows, layer->weight.data + i, layer->weight.stride);
    fold_column(weights, layer->weight.rows, layer->bias, 1);
    layer->weight.rows = 1;
}

static void pack_layer(loader *load, mmt_nonlocal *block, affine from, linear_layer *layer) {
    const matrix weight = from.weight;
    if (weight.rows == 0)
        return;
    const operand_format format = weight.rows == 1 ? FORMAT_F32 : block->kernels.format;
    const bool reserved = linear_reserve(format, weight.rows, weight.cols, &block->values, layer);
    float *scratch = reserved ? ARENA_NEW(&load->scratch, float, pack_scratch(weight.cols)) : NULL;
    if (!loader_have(load, scratch))
        return;
    if (from.bias)
        memcpy(layer->bias, from.bias, weight.rows * sizeof(float));
    block->kernels.pack(layer, weight, scratch);
}

static void pack_block(loader *load, block_tensors t, mmt_nonlocal *block) {
    nonlocal_block *net = &block->net;
    const size_t inner = t.g.weight.rows;
    fold_norm(load, &t.norm, t.out);
    if (net->mode == NONLOCAL_EMBEDDED_GAUSSIAN)
        t.phi.bias = NULL; /* it adds the same to all of a query's scores, which only costs them precision */
    if (net->mode == NONLOCAL_CONCATENATION) {
        fold_outputs(t.perceptron, &t.theta);
        if (extent_count(net->window) == 1)
            fold_outputs(t.perceptron + inner, &t.phi);
        else
            pack_layer(load, block, (affine){matrix_over(t.perceptron + inner, 1, inner), NULL},
                       &net->key_score);
    }
    pack_layer(load, block, t.theta, &net->theta);
    pack_layer(load, block, t.phi, &net->phi);
    pack_layer(load, block, t.g, &net->g);
    pack_layer(load, block, t.out, &net->out);
}

static void load_block(loader *load, const dialect *names, mmt_nonlocal *block) {
    const block_tensors tensors = bind_block(load, names, block);
    check_leftovers(load, "So this block computes something else");
    loader_read(load);
    if (load->status == MMT_OK)
        pack_block(load, tensors, block);
}

mmt_status nonlocal_load(checkpoint *file, const mmt_load_options *options, mmt_nonlocal *block,
                         mmt_error *error) {
    TRY(kernels_select(options->backend, options->precision, &block->kernels, error));
    const signature *kinds[COUNT_OF(dialects)];
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        kinds[i] = &dialects[i].signature;

    arena unpacked = {0};
    loader load = {.file = file,
                   .options = options,
                   .kernels = &block->kernels,
                   .values = &unpacked,
                   .info = &(mmt_info){0},
                   .error = error};
    load.memory = &load.scratch;
    loader_begin(&load);
    find_network(&load, kinds, COUNT_OF(kinds));
    if (!load.kind)
        fail_unrecognised(&load, kinds, COUNT_OF(kinds));
    if (load.status == MMT_OK)
        load_block(&load, (const dialect *)load.kind, block);
    arena_free(&unpacked);
    return loader_end(&load);
}
