/* The memory that packed layers and their kernels need. */
#include "kernels/tiers.h"

bool linear_reserve(operand_format format, size_t outputs, size_t inputs, arena *memory,
                    linear_layer *layer) {
    const size_t width = round_up(outputs, WIDEST_VECTOR), depth = staging_stride(inputs);
    const bool scaled = format != FORMAT_F32;
    float *terms = arena_zeroed(memory, scaled ? 4 * width + 2 * depth : width, sizeof(float));
    float *words = ARENA_NEW(memory, float, size_mul(width, format_words(format, inputs)));
    if (!terms || !words)
        return false;
    *layer = (linear_layer){.inputs = inputs, .outputs = outputs, .format = format};
    layer->words = words;
    layer->bias = terms;
    if (scaled) {
        layer->scale = terms + width;
        layer->sum = terms + 2 * width;
        layer->term = terms + 3 * width;
        layer->balance = terms + 4 * width;
        layer->centring = layer->balance + depth;
    }
    return true;
}

/* In order: staging for a group of rows; then for each row its partial sums, its words and its terms. */
size_t linear_scratch(const linear_layer *layer, size_t rows) {
    const size_t each = WIDEST_PANEL + prepared_stride(layer) + sizeof(row_terms) / sizeof(float);
    return ROW_GROUP * staging_stride(layer->inputs) + round_up(rows, ROW_GROUP) * each;
}

/* The scratch holds the staging for a group of rows, then the inverse of the balance, and then the words of
 * as many rows as a vector has lanes. */
size_t pack_scratch(size_t inputs) {
    return (ROW_GROUP + 1) * staging_stride(inputs) +
           WIDEST_VECTOR * (staging_stride(inputs) + 3 * WIDEST_VECTOR);
}
