/* The blas back end: every matrix product is a cblas_sgemm call.
 *
 * OpenBLAS is opened on first use, because loading it starts threads and maps over 100 MiB. It is called
 * under a lock, because its serial build gives wrong products to concurrent callers. */
#include "base/library.h"
#include "kernels/tiers.h"

#include <stdatomic.h>

enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 }; /* fixed by the CBLAS standard */

static struct {
    void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                  const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
    const char *(*config)(void);
} blas;

static system_lock lock = SYSTEM_LOCK_INITIALISER;
static void (*_Atomic activate)(matrix x, matrix y, epilogue finish);

static void take_lock(void) {
    system_acquire(&lock);
}

static void release_lock(void) {
    system_release(&lock);
}

/* A fork waits for a running product, and leaves the lock free on both sides. */
static void guard_forks(void) {
    system_around_fork(take_lock, release_lock);
}

static library openblas = {LIBRARY_NAMES("libopenblas.so.0 libopenblas.so.3",
                                         "/System/Library/Frameworks/Accelerate.framework/Accelerate",
                                         "libopenblas.dll openblas.dll"),
                           "cblas_sgemm ?openblas_get_config", &blas, .prepare = guard_forks};

static void multiply(matrix a, bool transpose_a, matrix b, bool transpose_b, matrix c, bool add) {
    take_lock();
    blas.sgemm(ROW_MAJOR, transpose_a ? TRANSPOSED : AS_IT_IS, transpose_b ? TRANSPOSED : AS_IT_IS,
               (int)c.rows, (int)c.cols, (int)(transpose_a ? a.rows : a.cols), 1, a.data, (int)a.stride,
               b.data, (int)b.stride, add ? 1 : 0, c.data, (int)c.stride);
    release_lock();
}

static void product(matrix a, matrix b, matrix c, unsigned flags) {
    multiply(a, flags & PRODUCT_TRANSPOSE_A, b, false, c, flags & PRODUCT_ADD);
}

/* The words are W itself, [outputs, inputs]. */
static void pack(linear_layer *layer, matrix weight, float *scratch) {
    (void)scratch;
    for (size_t row = 0; row < weight.rows; row++)
        memcpy(layer->words + row * weight.cols, matrix_row(weight, row), weight.cols * sizeof(float));
}

static void linear(const linear_layer *layer, size_t first, matrix x, matrix y, epilogue finish,
                   float *scratch) {
    (void)scratch;
    const matrix bias = {layer->bias + first, y.rows, y.cols, 0};
    const matrix weight = matrix_over(layer->words + first * layer->inputs, y.cols, layer->inputs);
    activate(bias, y, finish == EPILOGUE_ADD ? EPILOGUE_ADD : EPILOGUE_STORE);
    multiply(x, false, weight, true, y, true);
    if (finish != EPILOGUE_STORE && finish != EPILOGUE_ADD)
        activate(y, y, finish);
}

mmt_status kernels_use_blas(kernel_table *table, mmt_error *error) {
    if (!library_open(&openblas))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "the blas back end needs OpenBLAS, and none of these opens: %s", openblas.names);
    if (blas.config && strstr(blas.config(), "USE64BITINT"))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "the blas back end needs 32-bit integers, but this OpenBLAS was built with INTERFACE64");
    activate = table->activate;
    table->serial = true;
    table->row_tile = 1024;
    table->query_tile = 240;
    table->key_tile = 512;
    table->pack = pack;
    table->linear = linear;
    table->product = product;
    return MMT_OK;
}
