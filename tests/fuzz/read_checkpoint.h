#pragma once

#include "support/companions.h"
#include "weights/open.h"

#include <math.h>
#include <stdlib.h>

/* Opens the bytes as a checkpoint, and reads its metadata and every tensor. */
static inline void read_checkpoint(byte_span bytes) {
    checkpoint file;
    mmt_error error;
    if (checkpoint_open_memory(bytes, &file, &error) == MMT_OK) {
        arena memory = {0};
        read_companions((model_files){.weights = file}, FAMILIES[0], &(mmt_load_options){0}, &memory,
                        &(settings){0}, &error);
        arena_free(&memory);
        for (const tensor *one = file.tensors; one < file.tensors + file.tensor_count; one++) {
            float *values = ARENA_NEW(&file.memory, float, one->count);
            if (one->owner_length > strlen(one->name) || checkpoint_find(&file, one->name) != one)
                abort();
            if (tensor_read(one, values, &error) == MMT_OK && one->count && !isfinite(values[one->count - 1]))
                abort();
        }
    }
    checkpoint_close(&file);
}
