/* One tensor of a weights file: its name and shape, and where its values lie. */
#pragma once

#include "weights/source.h"

/* Widens `count` stored values. Returns whether all are finite. */
typedef bool convert_function(const void *stored, float *values, size_t count);

typedef struct tensor_type {
    const char *name;       /* in safetensors */
    const char *torch_name; /* its storage class or, for types that have none, its dtype; or NULL */
    size_t bits;
    convert_function *convert; /* NULL for a type that weights can't have */
} tensor_type;

/* By either name; NULL if there is none. */
const tensor_type *tensor_type_find(byte_span name);

typedef struct tensor_storage {
    const byte_source *source; /* NULL for a random tensor */
    const tensor_type *type;
    size_t offset;               /* of the first value in the source, in bytes */
    size_t extent;               /* values from the first to the last, with those that a view skips */
    bool strided;                /* not row-major without gaps */
    size_t stride[MMT_MAX_RANK]; /* in values, if strided */
    uint64_t seed;               /* these three are for a random tensor */
    float centre, spread;
} tensor_storage;

typedef struct tensor {
    /* The keys that lead to it, joined by dots, less any "_orig_mod": "state_dict.module.norm.weight". */
    const char *name;
    size_t owner_length; /* how much of the name is the path to its dict ("state_dict."); 0 at the top */
    const char *dtype;   /* in safetensors' spelling */
    size_t rank, shape[MMT_MAX_RANK];
    size_t count; /* the product of the shape */
    const tensor_storage *storage;
} tensor;

/* All `source->count` values as row-major floats. An integer type, NaN or infinity is an error that names the
 * file and the tensor. Several threads may read at once. */
mmt_status tensor_read(const tensor *source, float *values, mmt_error *error);
