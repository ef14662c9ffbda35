/* What the back ends share with each other and with the code that picks one. */
#pragma once

#include "kernels/kernels.h"

enum {
    ROW_GROUP = 4,   /* rows that a pass of sums takes together, so that their latencies overlap */
    INPUT_BLOCK = 64 /* a row being prepared is padded to a multiple of this */
};

/* What is kept of a prepared row beside its words. */
typedef struct row_terms {
    float scale, mean, term;
} row_terms;

/* Each fills in all but the names. */
void kernels_avx512(operand_format format, kernel_table *table);
void kernels_avx2(operand_format format, kernel_table *table);
void kernels_vnni_avx2(operand_format format, kernel_table *table);
void kernels_neon(operand_format format, kernel_table *table);
void kernels_generic(operand_format format, kernel_table *table);

/* Loads OpenBLAS, and gives it the matrix products of a FORMAT_F32 table. */
mmt_status kernels_use_blas(kernel_table *table, mmt_error *error);

static inline size_t staging_stride(size_t inputs) {
    return round_up(inputs, INPUT_BLOCK) + WIDEST_VECTOR;
}

static inline size_t prepared_stride(const linear_layer *layer) {
    return padded_stride(format_words(layer->format, round_up(layer->inputs, WIDEST_VECTOR)) +
                         2 * WIDEST_VECTOR);
}
