/* The blas back end: every matrix product is a cblas_sgemm call.
 *
 * OpenBLAS is opened on first use, because loading it starts threads and maps over 100 MiB. It is called
 * under a lock, because its serial build gives wrong products to concurrent callers. */
#include "kernels/tiers.h"

#include <dlfcn.h>
#include <pthread.h>

#define OPENBLAS_LIBRARY "libopenblas.so.0"

enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 }; /* fixed by the CBLAS standard */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                     const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
static void (*activate)(matrix x, matrix y, epilogue finish);

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void multiply(matrix a, bool transpose_a, matrix b, bool transpose_b, matrix c, bool add) {
    take_lock();
    sgemm(ROW_MAJOR, transpose_a ? TRANSPOSED : AS_IT_IS, transpose_b ? TRANSPOSED : AS_IT_IS, (int)c.rows,
          (int)c.cols, (int)(transpose_a ? a.rows : a.cols), 1, a.data, (int)a.stride, b.data, (int)b.stride,
          add ? 1 : 0, c.data, (int)c.stride);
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

static mmt_status open_library(const kernel_table *own, mmt_error *error) {
    void *library = dlopen(OPENBLAS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, "cblas_sgemm") : NULL;
    if (!function)
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "the blas back end needs OpenBLAS: %s", dlerror());
    void *describe = dlsym(library, "openblas_get_config");
    const char *(*config)(void);
    memcpy(&config, &describe, sizeof config);
    if (config && strstr(config(), "USE64BITINT"))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "the blas back end needs 32-bit integers, but " OPENBLAS_LIBRARY
                    " was built with INTERFACE64");
    /* A fork waits for a running product, and leaves the lock free on both sides. */
    if (pthread_atfork(take_lock, release_lock, release_lock) != 0)
        return FAIL_MEMORY(error);
    activate = own->activate;
    memcpy(&sgemm, &function, sizeof sgemm);
    return MMT_OK;
}

mmt_status kernels_use_blas(kernel_table *table, mmt_error *error) {
    take_lock();
    const mmt_status status = sgemm ? MMT_OK : open_library(table, error);
    release_lock();
    table->serial = true;
    table->row_tile = 1024;
    table->query_tile = 240;
    table->key_tile = 512;
    table->pack = pack;
    table->linear = linear;
    table->product = product;
    return status;
}
