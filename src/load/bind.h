/* Finds tensors by name, checks their shapes, and reserves the layers that they will fill. Their values
 * arrive later, with loader_read. */
#pragma once

#include "load/loader.h"

typedef struct tensor_shape {
    size_t rank, sizes[MMT_MAX_RANK];
} tensor_shape;

#define SHAPE(...) ((tensor_shape){COUNT_OF(((size_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* NULL if there is none. */
const tensor *loader_find(loader *load, const char *name);

/* One size of a tensor that must exist with this rank. */
size_t tensor_size(loader *load, const char *name, size_t rank, size_t axis);

/* Tensors whose names start so belong to the network, but are not needed. */
void loader_skip(loader *load, const char *start, tensor_role role);

/* The tensor as a matrix with a column for each place along its last axis. */
matrix bind_tensor(loader *load, const char *name, tensor_shape shape);

/* `stem` is a name less "weight" or "bias", and so usually ends in a dot. */
norm_layer bind_norm(loader *load, const char *stem, size_t dim, float eps);

enum bind_flags {
    BIND_NO_BIAS = 1,
    BIND_FLOATS = 2,     /* whatever the precision: for layers so small that rounding them saves nothing */
    BIND_TRANSPOSED = 4, /* of a slice: its rows become the inputs, and it has no bias */
    BIND_FINE = 8,       /* 16 bits at i8 */
    BIND_COARSE = 16     /* 7 bits at i8, where that is faster */
};

/* The weight's first axis is the outputs; the others together are the inputs. */
void bind_linear(loader *load, linear_layer *layer, const char *stem, tensor_shape shape, unsigned flags);

/* The same in two steps: up to three weights of this shape stacked, and then any slices of their rows. */
typedef struct read_job weight_stack;
weight_stack *bind_stack(loader *load, const char *const *stems, size_t count, tensor_shape shape,
                         unsigned flags);
void bind_slice(loader *load, weight_stack *stack, linear_layer *layer, size_t first, size_t rows,
                unsigned flags);

/* Multiplies each output of the stack by its entry in this tensor. */
void bind_gain(loader *load, weight_stack *stack, const char *name);

/* The nearest module of this name: inside the model, beside it, or in any wrapper around it. The scope moves
 * there. Returns its stem. `id` is the setting that gives the name. */
const char *find_named_layer(loader *load, setting_id id);

/* Moves the scope out of a module of this name, if it is in one. In transformers' checkpoints, a head lies
 * beside its model and not inside it. */
void loader_leave(loader *load, const char *module);

/* For a tensor that is only needed to compute another: its values are in `memory` when this returns. */
matrix read_tensor_now(loader *load, const char *name, tensor_shape shape, arena *memory);
