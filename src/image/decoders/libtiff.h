/* A TIFF file in memory, opened in libtiff, which is itself opened when first needed. */
#pragma once

#include "image/picture.h"

/* What we use of libtiff's interface, which is the same in every libtiff.so.6. */
typedef struct tiff_functions {
    int (*get)(void *tiff, uint32_t tag, ...); /* with the format's defaults */
    int (*set)(void *tiff, uint32_t tag, ...);
    int (*is_tiled)(void *tiff);
    ptrdiff_t (*read_strip)(void *tiff, uint32_t index, void *out, ptrdiff_t size);
    ptrdiff_t (*read_tile)(void *tiff, uint32_t index, void *out, ptrdiff_t size);
    int (*read_rgba)(void *tiff, uint32_t width, uint32_t height, uint32_t *out, int orientation, int stop);
} tiff_functions;

typedef struct tiff_file {
    const tiff_functions *call;
    void *handle;
    byte_span bytes;
    size_t position;
    char fault[160]; /* the first that libtiff reported */
} tiff_file;

/* The file is at its first page. Close it after a failure too. */
mmt_status tiff_open(byte_span bytes, tiff_file *file, mmt_error *error);
void tiff_close(tiff_file *file);

/* The failure for file->fault. */
mmt_status tiff_fail(const tiff_file *file, mmt_error *error);
