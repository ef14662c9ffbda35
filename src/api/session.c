#include "api/api.h"

#include <stdlib.h>
#include <strings.h>

mmt_status mmt_session_create(const mmt_session_options *options, mmt_session **session, mmt_error *error) {
    HOLD_CANCELLATION;
    error_clear(error);
    REQUIRE(session, error);
    *session = NULL;
    mmt_session_options known;
    TRY(read_sized(options, &known, sizeof known, "mmt_session_options", error));
    kernel_table kernels = {0}; /* "auto" waits for mmt_attention, because it may mean loading OpenBLAS */
    if (known.backend && strcasecmp(known.backend, "auto") != 0)
        TRY(kernels_select(known.backend, NULL, &kernels, error));
    pool *workers = NULL;
    TRY(pool_create(known.threads, &workers, error));

    mmt_session *made = calloc(1, sizeof *made + pool_threads(workers) * sizeof(arena));
    if (!made) {
        pool_free(workers);
        return FAIL_MEMORY(error);
    }
    made->workers = workers;
    made->max_seconds = known.max_seconds;
    made->decoding_bytes = budget_for_process();
    made->kernels = kernels;
    *session = made;
    return MMT_OK;
}

void mmt_session_free(mmt_session *session) {
    HOLD_CANCELLATION;
    if (!session)
        return;
    for (size_t i = 0; i < pool_threads(session->workers); i++)
        arena_free(&session->memory[i]);
    arena_free(&session->layout);
    arena_free(&session->rgb);
    pool_free(session->workers);
    free(session);
}

size_t mmt_session_threads(const mmt_session *session) {
    return session ? pool_threads(session->workers) : 0;
}

size_t mmt_session_texts_cut(const mmt_session *session) {
    return session ? session->texts_cut : 0;
}

mmt_status session_begin(mmt_session *session, mmt_error *error) {
    error_clear(error);
    REQUIRE(session, error);
    arena_reset(session->memory, 0);
    return pool_revive(session->workers, error);
}

void session_end(mmt_session *session, size_t threads_used) {
    size_t peak = 0;
    for (size_t i = 0; i < threads_used; i++)
        peak = size_max(peak, session->memory[i].peak);
    for (size_t i = 0; i < threads_used; i++)
        arena_reset(&session->memory[i], peak);
}
