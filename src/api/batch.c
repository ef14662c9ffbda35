/* mmt_embed and mmt_predict. A batch is cut into chunks of a few inputs that go through the model together.
 * While there is a chunk for every thread, each thread decodes and runs its own; the threads share the work
 * on the rest. */
#include "api/api.h"
#include "base/system.h"

#include <math.h>
#include <stdatomic.h>

enum { STATUS_CODES = 16 };

typedef struct batch {
    mmt_session *session;
    const mmt_model *model;
    const mmt_input *inputs;
    bool logits;
    matrix out; /* a row an input */
    mmt_error *errors;
    budget decoding;
    double deadline;             /* 0 for none */
    size_t chunks;               /* of nearly equal size */
    atomic_size_t first_failure; /* index * STATUS_CODES + status */
} batch;

static mmt_error *error_of(const batch *job, size_t index) {
    return job->errors ? &job->errors[index] : NULL;
}

static void fail_input(batch *job, size_t index, mmt_status status) {
    for (size_t i = 0; i < job->out.cols; i++)
        matrix_row(job->out, index)[i] = NAN;
    size_t first = atomic_load(&job->first_failure);
    const size_t own = index * STATUS_CODES + status;
    while (own < first && !atomic_compare_exchange_weak(&job->first_failure, &first, own)) {
    }
}

static void run_pass(batch *job, workspace *work, const sample *samples, const size_t *indices,
                     size_t count) {
    matrix results = model_forward(work, job->model, samples, &(encoder_pass){.count = count});
    if (job->logits)
        results = head_logits(work, &job->model->outputs.head, results);
    for (size_t i = 0; i < count; i++) {
        const matrix row = work->exhausted ? results : matrix_rows(results, i, 1);
        const mmt_status status = check_results(work, row, error_of(job, indices[i]));
        if (status == MMT_OK)
            apply(work, row, matrix_rows(job->out, indices[i], 1), EPILOGUE_STORE);
        else
            fail_input(job, indices[i], status);
    }
}

/* The first input always runs, so that a caller who goes on with the rest makes progress. */
static mmt_status read_input(batch *job, size_t index, arena *memory, sample *read) {
    mmt_error *error = error_of(job, index);
    error_clear(error);
    if (index > 0 && job->deadline > 0 && seconds_now() > job->deadline)
        return FAIL(error, MMT_ERROR_TIMEOUT, "not started within the session's max_seconds");
    if (job->logits && job->model->outputs.no_text && job->inputs[index].text.kind != MMT_TEXT_NONE)
        return FAIL(error, MMT_ERROR_INPUT, "%s", job->model->outputs.no_text);
    TRY(model_read(job->model, &job->inputs[index], &job->decoding, memory, read, error));
    if ((read->partner ? read->partner : read)->text.cut)
        job->session->texts_cut++;
    return MMT_OK;
}

static void run_chunk(batch *job, size_t chunk, arena *memory, pool *workers) {
    const size_t first = chunk * job->out.rows / job->chunks, end = (chunk + 1) * job->out.rows / job->chunks;
    for (int with_picture = 0; with_picture < 2; with_picture++)
        for (size_t index = first; index < end;) {
            sample samples[MAX_TOGETHER];
            size_t indices[MAX_TOGETHER], count = 0;
            arena_reset(memory, 0);
            for (size_t rows = 0; index < end && rows < ENOUGH_ROWS; index++) {
                if ((job->inputs[index].image.kind != MMT_IMAGE_NONE) != with_picture)
                    continue;
                const mmt_status status = read_input(job, index, memory, &samples[count]);
                if (status != MMT_OK) {
                    fail_input(job, index, status);
                    continue;
                }
                rows += samples[count].layout.tokens;
                indices[count++] = index;
            }
            workspace work = workspace_make(&job->model->kernels, workers, memory);
            if (count)
                run_pass(job, &work, samples, indices, count);
        }
}

static void chunk_task(void *context, size_t chunk, size_t thread) {
    batch *job = context;
    run_chunk(job, chunk, &job->session->memory[thread], NULL);
}

static mmt_status check_call(batch *job, size_t capacity, mmt_error *error) {
    const mmt_model *model = job->model;
    const mmt_input *inputs = job->inputs;
    TRY(session_begin(job->session, error));
    REQUIRE(model, error);
    if (job->out.rows)
        REQUIRE(inputs, error);
    if (job->logits && !model->info.classes)
        return FAIL(error, MMT_ERROR_SETTING, "%s", model->outputs.no_head);
    job->out.cols = job->out.stride = job->logits ? model->info.classes : model->info.dim;
    return check_capacity(job->out.data, capacity, size_mul(job->out.rows, job->out.cols), error);
}

static mmt_status run_batch(batch *job, size_t capacity) {
    HOLD_CANCELLATION;
    const size_t count = job->out.rows;
    mmt_error error;
    const mmt_status status = check_call(job, capacity, &error);
    for (size_t i = 0; status != MMT_OK && job->errors && i < count; i++)
        job->errors[i] = error;
    if (status != MMT_OK || count == 0)
        return status;

    pool *workers = job->model->kernels.serial ? NULL : job->session->workers;
    const size_t threads = pool_threads(workers);
    size_t together = MAX_TOGETHER;
    for (size_t i = 0; i < count; i++)
        together = size_min(together, model_together(job->model, &job->inputs[i]));
    job->chunks = size_min(count, round_up(divide_up(count, together), count >= threads ? threads : 1));
    const size_t apart = job->chunks - job->chunks % threads;

    job->decoding = budget_of(job->session->decoding_bytes);
    job->deadline = job->session->max_seconds > 0 ? seconds_now() + job->session->max_seconds : 0;
    atomic_init(&job->first_failure, SIZE_MAX);
    pool_run(workers, apart, chunk_task, job);
    for (size_t chunk = apart; chunk < job->chunks; chunk++)
        run_chunk(job, chunk, job->session->memory, workers);
    session_end(job->session, apart ? threads : 1);
    const size_t first = atomic_load(&job->first_failure);
    return first == SIZE_MAX ? MMT_OK : (mmt_status)(first % STATUS_CODES);
}

mmt_status mmt_embed(mmt_session *session, const mmt_model *model, const mmt_input *inputs, size_t count,
                     float *vectors, size_t capacity, mmt_error *errors) {
    return run_batch(
        &(batch){session, model, inputs, .logits = false, .out = {vectors, count, 0, 0}, .errors = errors},
        capacity);
}

mmt_status mmt_predict(mmt_session *session, const mmt_model *model, const mmt_input *inputs, size_t count,
                       float *logits, size_t capacity, mmt_error *errors) {
    return run_batch(
        &(batch){session, model, inputs, .logits = true, .out = {logits, count, 0, 0}, .errors = errors},
        capacity);
}

void mmt_normalize(float *vectors, size_t count, size_t dim) {
    if (vectors)
        normalise_rows(matrix_over(vectors, count, dim));
}
