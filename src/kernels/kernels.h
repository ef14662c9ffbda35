/* The kernel table: all the arithmetic of the library, for one back end at one precision.
 *
 * Kernels run on the calling thread and allocate nothing. On our own back ends an element of a result never
 * depends on which other rows or columns were in the call, so work may be split or batched at will. */
#pragma once

#include "base/memory.h"
#include "kernels/matrix.h"

/* How the operands of a linear layer are held, in 32-bit words. A step of the tile loop takes one word of
 * each operand, or three if they are paired for Winograd's inner product. */
typedef enum operand_format {
    FORMAT_F32, /* floats as they are */
    FORMAT_F32_PAIRED,
    FORMAT_I16, /* two integers a word */
    FORMAT_I16_PAIRED,
    FORMAT_I8, /* four */
    FORMAT_I8_PAIRED
} operand_format;

static inline operand_format unpaired(operand_format format) {
    return (operand_format)(format & ~1u);
}

static inline bool is_paired(operand_format format) {
    return format != unpaired(format);
}

static inline size_t words_a_step(operand_format format) {
    return is_paired(format) ? 3 : 1;
}

static inline size_t format_words(operand_format format, size_t values) {
    if (format >= FORMAT_I8)
        values = round_up(values, 64) / 4; /* bytes are rotated in blocks of four vectors */
    else if (format >= FORMAT_I16)
        values = divide_up(values, 2);
    return round_up(values, words_a_step(format));
}

enum { WIDEST_PANEL = 64 }; /* outputs; a whole number of panels on every back end */

/* y = x W^T + bias. Every array is padded with zeros to whole vectors. body/prepare.h has the algebra. */
typedef struct linear_layer {
    size_t inputs, outputs;
    operand_format format;
    float *words; /* panel after panel of outputs, each [words of a row of W, the panel's width] */
    float *bias;  /* [outputs] */
    float *scale, *sum, *term; /* [outputs]; FORMAT_F32 has no use for these and the next two */
    float *balance, *centring; /* [inputs] */
} linear_layer;

typedef enum epilogue {
    EPILOGUE_STORE,      /* y = result */
    EPILOGUE_ADD,        /* y += result */
    EPILOGUE_GELU,       /* y = result * Phi(result) */
    EPILOGUE_QUICK_GELU, /* y = result * sigmoid(1.702 result) */
    EPILOGUE_GELU_TANH,  /* GELU with Phi approximated by a tanh */
    EPILOGUE_RELU        /* y = max(result, 0) */
} epilogue;

typedef struct norm_layer {
    const float *weight, *bias;
    float eps;
} norm_layer;

enum product_flags {
    PRODUCT_TRANSPOSE_A = 1,
    PRODUCT_ADD = 2,
    PRODUCT_FETCH_AHEAD = 4 /* as many rows as a has follow it, and are wanted next */
};

/* The running softmax of each column of a score matrix: arrays of the columns, padded to whole vectors. */
typedef struct softmax_state {
    float *peak;       /* the largest score so far; start it at -FLT_MAX */
    float *total;      /* the sum of exp(scale * (score - peak)); start it at 0 */
    float *correction; /* what the last step's rise in `peak` asks earlier sums to be multiplied by */
} softmax_state;

/* A matrix in int16. A word holds two neighbours in a column, and each column has its own unit. Rows of
 * words, and the units, are padded to whole vectors. */
typedef struct rounded {
    matrix words;
    float *units;
} rounded;

typedef struct kernel_table {
    const char *backend, *name, *precision;
    operand_format format;
    bool serial;                 /* it has threads of its own: call it from one thread */
    size_t row_tile;             /* `linear` is fastest on a multiple of these rows */
    size_t query_tile, key_tile; /* the block of scores that attention should work on */

    /* Fills a reserved layer, but for its bias, from `weight`, [outputs, inputs]. Floats that pairing would
     * harm are left unpaired. */
    void (*pack)(linear_layer *layer, matrix weight, float *scratch);

    /* Computes the layer's outputs from `first`, which is a multiple of WIDEST_PANEL, to first + y.cols. x
     * and y must not overlap. */
    void (*linear)(const linear_layer *layer, size_t first, matrix x, matrix y, epilogue finish,
                   float *scratch);

    /* c = a b in floats. The rows of b and c are read and written in whole vectors. */
    void (*product)(matrix a, matrix b, matrix c, unsigned flags);

    void (*transpose)(matrix from, matrix to);

    /* These two may work in place. */
    void (*layer_norm)(const norm_layer *norm, matrix x, matrix y);
    void (*activate)(matrix x, matrix y, epilogue finish);

    /* These three take rows in whole vectors. The first turns scores into exp(scale * (score - peak)). */
    void (*softmax_step)(matrix scores, float scale, const softmax_state *state);
    void (*scale_columns)(matrix m, const float *factors);
    void (*add_row_sums)(matrix m, const float *factors, float *sums); /* sums += m factors */

    /* These three serve attention in the integer formats, and are NULL in the others. */
    void (*measure_rows)(matrix m, float *means, float *norms); /* either may be NULL */
    /* Rounds m, after subtracting each row's offset or multiplying each row by its factor. At most one of the
     * two may be given. */
    void (*round_columns)(matrix m, const float *offsets, const float *factors, rounded to);
    /* c = a^T b. If `keep` is not NULL, each old column of c is multiplied by its `keep` and added. c is
     * written in whole vectors. */
    void (*rounded_product)(rounded a, rounded b, matrix c, const float *keep);
} kernel_table;

/* Of every arithmetic, whether this machine runs it or not. It ends with NULL. */
extern const char *const KERNEL_NAMES[];

/* The table for these names, either of which may be NULL for the default. */
mmt_status kernels_select(const char *backend, const char *precision, kernel_table *table, mmt_error *error);

/* Past this many inputs, a sum of products of bytes could overflow. */
enum { MAX_LINEAR_INPUTS = 1 << 17 };

/* Allocates a layer, with a bias of zeros, for a table's `pack` to fill. `format` is the table's own, a
 * wider one or an unpaired one. False if there is no memory. */
bool linear_reserve(operand_format format, size_t outputs, size_t inputs, arena *memory, linear_layer *layer);

/* Floats of scratch, starting on a cache line, that `linear` needs for so many rows. */
size_t linear_scratch(const linear_layer *layer, size_t rows);

/* The same for `pack`. */
size_t pack_scratch(size_t inputs);
