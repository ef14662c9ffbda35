/* A weights file of any format, as one list of tensor descriptors. Values are read on request, never mapped.
 */
#pragma once

#include "base/file.h"

typedef struct tensor {
    /* The keys that lead to it, joined by dots, less any "_orig_mod": "state_dict.module.norm.weight". */
    const char *name;
    size_t owner_length; /* how much of the name is the path to its dict ("state_dict."); 0 at the top */
    const char *dtype;   /* in safetensors' spelling */
    size_t rank, shape[MMT_MAX_RANK];
    size_t count; /* the product of the shape */
    const struct tensor_storage *storage;
} tensor;

typedef struct checkpoint {
    const char *name;   /* of the weights file, for messages */
    const char *folder; /* where companion files would lie; NULL if it came from memory */
    bool given_as_folder;
    tensor *tensors; /* sorted by name */
    size_t tensor_count;
    mmt_setting *metadata; /* safetensors' own */
    size_t metadata_count;
    struct checkpoint_reader *reader;
    arena memory;
} checkpoint;

/* `path` is a file, or a folder that holds one. Whatever these return, end with checkpoint_close. */
mmt_status checkpoint_open(const char *path, checkpoint *file, mmt_error *error);
mmt_status checkpoint_open_memory(byte_span bytes, checkpoint *file, mmt_error *error);
void checkpoint_close(checkpoint *file);

/* A tensor whose values are drawn evenly from centre - spread to centre + spread. */
typedef struct random_tensor {
    const char *name;
    size_t rank, shape[MMT_MAX_RANK];
    float centre, spread;
} random_tensor;

/* A checkpoint with no file behind it. A value depends only on the seed, the tensor's name and its place. */
mmt_status checkpoint_open_random(uint64_t seed, const random_tensor *tensors, size_t count, checkpoint *file,
                                  mmt_error *error);

/* NULL if there is none. */
const tensor *checkpoint_find(const checkpoint *file, const char *name);

/* All `source->count` values as row-major floats. An integer type, NaN or infinity is an error that names the
 * file and the tensor. Several threads may read at once. */
mmt_status tensor_read(const tensor *source, float *values, mmt_error *error);

/* Fails if the file was written to since it was opened, so that what was read may mix two versions. */
mmt_status checkpoint_check_unchanged(const checkpoint *file, mmt_error *error);
