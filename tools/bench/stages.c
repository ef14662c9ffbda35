#include "bench/stages.h"

#include <stdio.h>

enum { MOST_STAGES = 32 };

static kernel_table real;
static stage stages[MOST_STAGES];
static size_t stage_count;

static void record(const char *name, double seconds, size_t multiply_adds) {
    size_t i = 0;
    while (i < stage_count && strcmp(stages[i].name, name) != 0)
        i++;
    if (i == MOST_STAGES)
        return;
    if (i == stage_count)
        snprintf(stages[stage_count++].name, sizeof stages->name, "%s", name);
    stages[i].seconds += seconds;
    stages[i].operations += 2 * (double)multiply_adds;
}

#define TIMED(name, multiply_adds, call)                                                                     \
    do {                                                                                                     \
        const double start = seconds_now();                                                                  \
        call;                                                                                                \
        record(name, seconds_now() - start, multiply_adds);                                                  \
    } while (0)

static void timed_linear(const linear_layer *layer, size_t first, matrix x, matrix y, epilogue finish,
                         float *scratch) {
    char name[sizeof stages->name] = "linear, a few rows";
    if (x.rows >= 4)
        snprintf(name, sizeof name, "linear %zu to %zu%s", layer->inputs, layer->outputs,
                 finish >= EPILOGUE_GELU ? ", activation" : "");
    TIMED(name, x.rows * x.cols * y.cols, real.linear(layer, first, x, y, finish, scratch));
}

static void timed_product(matrix a, matrix b, matrix c, unsigned flags) {
    TIMED(flags & PRODUCT_TRANSPOSE_A ? "attention: values" : "attention: scores", a.rows * a.cols * c.cols,
          real.product(a, b, c, flags));
}

static void timed_rounded_product(rounded a, rounded b, matrix c, const float *keep) {
    TIMED("attention: int16 products", 2 * b.words.rows * c.rows * c.cols,
          real.rounded_product(a, b, c, keep));
}

static void timed_round_columns(matrix m, const float *offsets, const float *factors, rounded to) {
    TIMED("attention: rounding", 0, real.round_columns(m, offsets, factors, to));
}

static void timed_measure_rows(matrix m, float *means, float *norms) {
    TIMED("attention: rounding", 0, real.measure_rows(m, means, norms));
}

static void timed_softmax_step(matrix scores, float scale, const softmax_state *state) {
    TIMED("attention: softmax", 0, real.softmax_step(scores, scale, state));
}

static void timed_scale_columns(matrix m, const float *factors) {
    TIMED("attention: softmax", 0, real.scale_columns(m, factors));
}

static void timed_transpose(matrix from, matrix to) {
    TIMED("attention: transposes", 0, real.transpose(from, to));
}

static void timed_layer_norm(const norm_layer *norm, matrix x, matrix y) {
    TIMED("layer norm", 0, real.layer_norm(norm, x, y));
}

static void timed_activate(matrix x, matrix y, epilogue finish) {
    TIMED("gathering patches and rows", 0, real.activate(x, y, finish));
}

void stages_watch(mmt_model *model) {
    kernel_table *table = &model->kernels;
    real = *table;
    table->linear = timed_linear;
    table->product = timed_product;
    table->softmax_step = timed_softmax_step;
    table->scale_columns = timed_scale_columns;
    table->transpose = timed_transpose;
    table->layer_norm = timed_layer_norm;
    table->activate = timed_activate;
    if (real.rounded_product) {
        table->rounded_product = timed_rounded_product;
        table->round_columns = timed_round_columns;
        table->measure_rows = timed_measure_rows;
    }
}

const stage *stages_read(size_t *count) {
    *count = stage_count;
    return stages;
}
