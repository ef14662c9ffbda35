/* What the readers of the file formats share. Their messages name no file; checkpoint.c adds that. */
#pragma once

#include "weights/checkpoint.h"
#include "weights/source.h"

enum { MAX_TENSORS = 100000 };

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

/* Appends copies of a tensor, whose name, owner and shape are set, and of its storage. */
mmt_status checkpoint_add(checkpoint *file, const tensor *described, const tensor_storage *storage,
                          mmt_error *error);

mmt_status check_rank(const char *name, size_t rank, mmt_error *error);

/* `start` is the first bytes of the file. Readers append its tensors, and may use `scratch` meanwhile. */
bool safetensors_recognise(byte_span start);
mmt_status safetensors_read(const byte_source *source, checkpoint *file, arena *scratch, mmt_error *error);
mmt_status torch_read(const byte_source *source, checkpoint *file, arena *scratch, mmt_error *error);

/* Fails, saying what a file in neither format is and what to do about it. */
mmt_status refuse_foreign(byte_span start, mmt_error *error);
