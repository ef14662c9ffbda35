/* Opens weights of any format. Whatever these functions return, end with checkpoint_close. */
#pragma once

#include "weights/checkpoint.h"

/* `path` is a weights file, an index of shards, or a folder that holds either under its usual name. */
mmt_status checkpoint_open(const char *path, checkpoint *file, mmt_error *error);
mmt_status checkpoint_open_memory(byte_span bytes, checkpoint *file, mmt_error *error);

/* *path is the file that the folder holds under a usual name, or NULL. */
mmt_status checkpoint_in_folder(const char *folder, arena *memory, const char **path, mmt_error *error);

/* A tensor whose values are drawn evenly from centre - spread to centre + spread. */
typedef struct random_tensor {
    const char *name;
    size_t rank, shape[MMT_MAX_RANK];
    float centre, spread;
} random_tensor;

/* A checkpoint with no file behind it. A value depends only on the seed, the tensor's name and its place. */
mmt_status checkpoint_open_random(uint64_t seed, const random_tensor *tensors, size_t count, checkpoint *file,
                                  mmt_error *error);
