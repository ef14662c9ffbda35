/* The loader's insides: what binding leaves for loader_read to do. */
#pragma once

#include "models/load/loader.h"

enum { MAX_STACK = 3 };

typedef struct weight_slice {
    const linear_layer *layer;
    size_t first; /* row of the stack */
    bool transposed;
    struct weight_slice *next;
} weight_slice;

/* Either one tensor to read into `plain`, or a stack of weights to read and pack into its slices. */
typedef struct read_job {
    const tensor *weights[MAX_STACK], *biases[MAX_STACK];
    size_t count;
    size_t rows, cols; /* of the whole stack */
    float *plain;
    weight_slice *slices;
    bool failed;
    uint64_t fingerprint;
    struct read_job *next;
} read_job;

void find_network(loader *load, const signature *const *kinds, size_t count);
mmt_status jobs_run(loader *load);

/* What a random model has in place of a config. */
mmt_status offer_random_defaults(settings *all, mmt_error *error);

/* Folds bytes into a running fingerprint. It tells files apart; it does not resist forgery. */
uint64_t fingerprint_add(uint64_t fingerprint, const void *bytes, size_t size);

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}
