/* What binding leaves for loader_read to do. */
#pragma once

#include "load/loader.h"

enum { MAX_STACK = 3 };

typedef struct weight_slice {
    linear_layer *layer;
    size_t first; /* row of the stack */
    bool transposed;
    struct weight_slice *next;
} weight_slice;

/* Either one tensor to read into `plain`, or a stack of weights to read and pack into its slices. */
typedef struct read_job {
    const tensor *weights[MAX_STACK], *biases[MAX_STACK];
    size_t count;
    const tensor *gain; /* NULL, or a factor for each row and its bias */
    size_t rows, cols;  /* of the whole stack */
    float *plain;
    weight_slice *slices;
    bool failed;
    uint64_t fingerprint;
    struct read_job *next;
} read_job;

/* Reads and packs all that was bound, on several threads. */
void loader_read(loader *load);
