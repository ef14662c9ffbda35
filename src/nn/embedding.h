/* The front of a model: patches and ids become rows. */
#pragma once

#include "nn/layers.h"

/* A convolution whose kernel and stride are the patch. */
typedef struct patch_layer {
    size_t size;             /* of a patch's side */
    linear_layer projection; /* channels * size * size -> dim */
} patch_layer;

/* x += the patches of `values`, [channels, height, width], in raster order. Pixels past the last whole patch
 * are left out. */
void add_patches(workspace *work, const patch_layer *layer, const float *values, size_t height, size_t width,
                 matrix x);

/* Row t of x becomes, or with EPILOGUE_ADD gains, row ids[t] of the table. NULL ids are 0, 1, 2 and so on. */
void look_up(workspace *work, matrix table, const int32_t *ids, matrix x, epilogue finish);

/* Each row of x gains the same row of the table. */
void add_to_rows(workspace *work, matrix table, size_t row, matrix x);
