#include "load/bind.h"

#include "base/hash.h"
#include "base/span.h"
#include "load/jobs.h"
#include "load/leftovers.h"

const tensor *loader_find(loader *load, const char *name) {
    const char *whole = NAME(load, "%s%s", load->scope, name);
    return load->status == MMT_OK ? checkpoint_find(load->file, whole) : NULL;
}

static const tensor *require(loader *load, const char *name) {
    const tensor *found = loader_find(load, name);
    if (!found && load->status == MMT_OK) {
        refuse_rewritten_weights(load);
        loader_fail(load, MMT_ERROR_FORMAT, "tensor %s%s is missing; %s needs it%s", load->scope, name,
                    load->kind->name, load->kind->if_edited ? load->kind->if_edited : "");
    }
    return found;
}

static const char *shape_text(loader *load, size_t rank, const size_t *sizes) {
    const char *text = "";
    for (size_t axis = 0; axis < rank; axis++)
        text = NAME(load, "%s%s%zu", text, axis ? ", " : "", sizes[axis]);
    return text;
}

size_t tensor_size(loader *load, const char *name, size_t rank, size_t axis) {
    const tensor *found = require(load, name);
    if (found && found->rank == rank && found->count > 0)
        return found->shape[axis];
    if (found)
        loader_fail(load, MMT_ERROR_FORMAT, "tensor %s has shape [%s], expected %zu sizes above 0",
                    found->name, shape_text(load, found->rank, found->shape), rank);
    return 1;
}

static const tensor *claim(loader *load, const char *name, tensor_shape shape) {
    const tensor *found = require(load, name);
    if (!found)
        return NULL;
    if (found->rank != shape.rank || memcmp(found->shape, shape.sizes, shape.rank * sizeof(size_t)) != 0) {
        loader_fail(load, MMT_ERROR_FORMAT, "tensor %s has shape [%s], expected [%s]", found->name,
                    shape_text(load, found->rank, found->shape), shape_text(load, shape.rank, shape.sizes));
        return NULL;
    }
    load->roles[found - load->file->tensors] = ROLE_RUN;
    return found;
}

void loader_skip(loader *load, const char *start, tensor_role role) {
    const char *whole = NAME(load, "%s%s", load->scope, start);
    for (size_t i = 0; i < load->file->tensor_count && load->status == MMT_OK; i++)
        if (load->roles[i] == ROLE_UNKNOWN && starts_with(load->file->tensors[i].name, whole))
            load->roles[i] = role;
}

static read_job *add_job(loader *load, read_job job) {
    read_job *added = ARENA_NEW(&load->scratch, read_job, 1);
    if (!loader_have(load, added))
        return NULL;
    *added = job;
    *load->last_job = added;
    load->last_job = &added->next;
    return added;
}

matrix bind_tensor(loader *load, const char *name, tensor_shape shape) {
    const tensor *source = claim(load, name, shape);
    float *values = source ? ARENA_NEW(load->values, float, source->count) : NULL;
    if (!source || !loader_have(load, values))
        return (matrix){0};
    const size_t cols = shape.rank ? shape.sizes[shape.rank - 1] : 1;
    add_job(load, (read_job){.weights = {source}, .rows = 1, .cols = source->count, .plain = values});
    return matrix_over(values, source->count / cols, cols);
}

matrix read_tensor_now(loader *load, const char *name, tensor_shape shape, arena *memory) {
    const tensor *source = claim(load, name, shape);
    float *values = source ? ARENA_NEW(memory, float, source->count) : NULL;
    if (!source || !loader_have(load, values))
        return (matrix){0};
    LOADER_TRY(load, tensor_read(source, values, load->error));
    if (load->options->fingerprint && load->status == MMT_OK)
        load->fingerprint = hash_add(load->fingerprint, values, source->count * sizeof(float));
    const size_t cols = shape.sizes[shape.rank - 1];
    return matrix_over(values, source->count / cols, cols);
}

/* Checkpoints that came from TensorFlow call the two gamma and beta. */
norm_layer bind_norm(loader *load, const char *stem, size_t dim, float eps) {
    const bool greek =
        loader_find(load, NAME(load, "%sgamma", stem)) && !loader_find(load, NAME(load, "%sweight", stem));
    const float *weight =
        bind_tensor(load, NAME(load, "%s%s", stem, greek ? "gamma" : "weight"), SHAPE(dim)).data;
    return (norm_layer){
        weight, bind_tensor(load, NAME(load, "%s%s", stem, greek ? "beta" : "bias"), SHAPE(dim)).data, eps};
}

weight_stack *bind_stack(loader *load, const char *const *stems, size_t count, tensor_shape shape,
                         unsigned flags) {
    read_job job = {.count = count, .rows = count * shape.sizes[0]};
    for (size_t part = 0; part < count; part++) {
        job.weights[part] = claim(load, NAME(load, "%sweight", stems[part]), shape);
        if (!(flags & BIND_NO_BIAS))
            job.biases[part] = claim(load, NAME(load, "%sbias", stems[part]), SHAPE(shape.sizes[0]));
    }
    if (!job.weights[0])
        return NULL;
    job.cols = job.weights[0]->count / shape.sizes[0];
    if (job.cols > MAX_LINEAR_INPUTS)
        loader_fail(load, MMT_ERROR_LIMIT, "tensor %s has %zu inputs, more than the limit of %d",
                    job.weights[0]->name, job.cols, MAX_LINEAR_INPUTS);
    return add_job(load, job);
}

/* Paired bytes have 7 bits, which doubles their error. */
static operand_format format_for(operand_format usual, unsigned flags) {
    if (flags & BIND_FLOATS)
        return FORMAT_F32;
    if (usual < FORMAT_I8 || flags & BIND_COARSE)
        return usual;
    return !(flags & BIND_FINE) ? FORMAT_I8 : is_paired(usual) ? FORMAT_I16_PAIRED : FORMAT_I16;
}

void bind_slice(loader *load, weight_stack *stack, linear_layer *layer, size_t first, size_t rows,
                unsigned flags) {
    weight_slice *slice = ARENA_NEW(&load->scratch, weight_slice, 1);
    if (!stack || !loader_have(load, slice))
        return;
    const bool transposed = flags & BIND_TRANSPOSED;
    const operand_format format = format_for(load->kernels->format, flags);
    if (!linear_reserve(format, transposed ? stack->cols : rows, transposed ? rows : stack->cols,
                        load->values, layer))
        loader_have(load, NULL);
    *slice = (weight_slice){layer, first, transposed, stack->slices};
    stack->slices = slice;
}

void bind_linear(loader *load, linear_layer *layer, const char *stem, tensor_shape shape, unsigned flags) {
    bind_slice(load, bind_stack(load, &stem, 1, shape, flags), layer, 0, shape.sizes[0], flags);
}

void bind_gain(loader *load, weight_stack *stack, const char *name) {
    if (stack)
        stack->gain = claim(load, name, SHAPE(stack->rows));
}

/* The scope without its last module; `scope` is not empty. */
static const char *parent_scope(loader *load, const char *scope) {
    size_t length = strlen(scope) - 1;
    while (length > 0 && scope[length - 1] != '.')
        length--;
    return NAME(load, "%.*s", (int)length, scope);
}

void loader_leave(loader *load, const char *module) {
    const char *parent = *load->scope ? parent_scope(load, load->scope) : "";
    if (strcmp(load->scope + strlen(parent), module) == 0)
        load->scope = parent;
}

const char *find_named_layer(loader *load, setting_id id) {
    const char *name = load->settings.value[id];
    const size_t length =
        strlen(name) - (ends_with(name, ".weight") ? strlen(".weight") : ends_with(name, "."));
    const char *stem = NAME(load, "%.*s.", (int)length, name), *weight = NAME(load, "%sweight", stem);
    load->scope = load->prefix;
    while (*load->scope && !loader_find(load, weight))
        load->scope = parent_scope(load, load->scope);
    if (!loader_find(load, weight)) {
        refuse_rewritten_weights(load);
        loader_fail(load, MMT_ERROR_SETTING, "%s is \"%s\", but there is no tensor %s", setting_name(id),
                    name, weight);
    }
    return stem;
}
