/* NumPy's .npy files. Messages don't name the file; the caller adds that. */
#pragma once

#include "base/file.h"

typedef struct npy_array {
    char kind;        /* NumPy's letter: 'f', 'i', 'u', 'b', ... */
    size_t item_size; /* bytes */
    bool big_endian, fortran_order;
    size_t rank, shape[MMT_MAX_RANK];
    size_t count;        /* the product of the shape; the file holds that many items */
    const uint8_t *data; /* inside the file's bytes, with no alignment promised */
} npy_array;

bool npy_recognise(byte_span file);
mmt_status npy_parse(byte_span file, npy_array *array, mmt_error *error);
