/* What the public entry points share. */
#pragma once

#include "models/model.h"

#include <stdatomic.h>

struct mmt_session {
    pool *workers;
    double max_seconds;
    atomic_size_t texts_cut;
    size_t decoding_bytes; /* the budget of a batch's pictures */
    kernel_table kernels;  /* for mmt_attention */
    arena layout, rgb;     /* what mmt_input_layout and mmt_image_decode last gave */
    arena memory[];        /* one a thread */
};

/* Put it first in a public call that reads, waits or joins. A cancelled thread then goes on to the end of the
 * call, rather than leave workers running on its stack. */
#define HOLD_CANCELLATION                                                                                    \
    __attribute__((cleanup(system_restore_cancellation), unused)) const int cancellation =                   \
        system_hold_cancellation()

/* Checks the session and readies it for a call: what the last one left in it is gone. */
mmt_status session_begin(mmt_session *session, mmt_error *error);

/* Gives every thread as much memory as any of them has needed, so that repeating the call allocates nothing,
 * whichever thread takes which input. */
void session_end(mmt_session *session, size_t threads_used);

/* Copies a caller's struct that begins with its size, or NULL, over defaults that are all zero. */
mmt_status read_sized(const void *given, void *known, size_t size, const char *type, mmt_error *error);
mmt_status read_load_options(const mmt_load_options *given, mmt_load_options *options, mmt_error *error);

#define REQUIRE(pointer, error)                                                                              \
    TRY((pointer) ? MMT_OK : FAIL(error, MMT_ERROR_ARGUMENT, "%s is NULL", #pointer))

mmt_status check_capacity(const float *out, size_t capacity, size_t needed, mmt_error *error);

/* MMT_OK if the workspace had its memory and these results are all finite. */
mmt_status check_results(const workspace *work, matrix results, mmt_error *error);
