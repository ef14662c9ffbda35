/* A weights file of any format, as one list of tensor descriptors. The values are read on request, and the
 * file is never mapped. */
#pragma once

#include "weights/tensor.h"

enum { MAX_TENSORS = 100000 };

typedef struct checkpoint {
    const char *name;   /* of the weights file, for messages */
    const char *folder; /* in which it lies; NULL if it came from memory */
    tensor *tensors;    /* sorted by name */
    size_t tensor_count;
    mmt_setting *metadata; /* safetensors' own */
    size_t metadata_count;
    byte_source *sources; /* one, or one a shard */
    size_t source_count;
    size_t tensor_capacity;
    size_t values, value_limit; /* of all tensors together */
    arena memory;
} checkpoint;

/* Appends copies of a tensor, whose name, owner and shape are set, and of its storage. */
mmt_status checkpoint_add(checkpoint *file, const tensor *described, const tensor_storage *storage,
                          mmt_error *error);

mmt_status check_rank(const char *name, size_t rank, mmt_error *error);

/* Call it once all tensors are added. Having none, or two of one name, is an error. */
mmt_status checkpoint_sort(checkpoint *file, mmt_error *error);

void checkpoint_close(checkpoint *file);

/* NULL if there is none. */
const tensor *checkpoint_find(const checkpoint *file, const char *name);

/* Fails if the file was written to since it was opened, so that what was read may mix two versions. */
mmt_status checkpoint_check_unchanged(const checkpoint *file, mmt_error *error);
