/* mmt-bench: timings on the user's own machine. */
#include "bench/stages.h"
#include "cli/common/options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_RUNS = 100000 };

typedef struct workload {
    const mmt_model *model;
    const mmt_input *inputs;
    size_t count;
    float *vectors;
    mmt_error *errors;
} workload;

typedef struct timings {
    double *seconds; /* of each run, sorted */
    size_t runs;
} timings;

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(timings all, double share) {
    return all.seconds[(size_t)ceil(share * (double)all.runs) - 1];
}

/* At least one run. */
static mmt_status time_runs(mmt_session *session, const workload *work, double seconds, timings *all,
                            mmt_error *error) {
    *all = (timings){LASTING(double, MOST_RUNS), 0};
    const size_t capacity = work->count * work->model->info.dim;
    for (const double end = seconds_now() + seconds;
         all->runs < MOST_RUNS && (!all->runs || seconds_now() < end);) {
        const double start = seconds_now();
        const mmt_status status =
            mmt_embed(session, work->model, work->inputs, work->count, work->vectors, capacity, work->errors);
        all->seconds[all->runs++] = seconds_now() - start;
        for (size_t i = 0; status != MMT_OK; i++)
            if (work->errors[i].status != MMT_OK)
                return FAIL(error, status, "%s", work->errors[i].message);
    }
    qsort(all->seconds, all->runs, sizeof(double), compare_doubles);
    return MMT_OK;
}

/* Operations a second of one core on plain float multiply-adds, from a product that fits the first-level
 * cache. */
static double measure_peak(const char *backend) {
    enum { ROWS = 12, DEPTH = 96, COLS = 64, REPEATS = 200, TRIALS = 50 };
    kernel_table table;
    kernels_select(strcmp(backend, "blas") == 0 ? NULL : backend, NULL, &table, NULL);
    const matrix a = matrix_over(LASTING(float, ROWS *DEPTH), ROWS, DEPTH);
    const matrix b = matrix_over(LASTING(float, DEPTH *COLS), DEPTH, COLS);
    const matrix c = matrix_over(LASTING(float, ROWS *COLS), ROWS, COLS);
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = seconds_now();
        for (int i = 0; i < REPEATS; i++)
            table.product(a, b, c, 0);
        best = fmin(best, seconds_now() - start);
    }
    return 2.0 * ROWS * DEPTH * COLS * REPEATS / best;
}

/* `staged` is the runs over which the stages were added up. */
static void report(const engine *loaded, size_t batch, timings all, timings staged, bool json) {
    size_t count = 0;
    const stage *stages = stages_read(&count);
    double operations = 0;
    for (size_t i = 0; i < count; i++)
        operations += stages[i].operations / (double)staged.runs;
    const size_t threads = mmt_session_threads(loaded->session);
    const double median = quantile(all, 0.5), peak = measure_peak(loaded->info->backend) * (double)threads;
    printf(json ? "{\"family\": \"%s\", \"backend\": \"%s\", \"precision\": \"%s\", \"threads\": %zu, "
                  "\"batch\": %zu, \"runs\": %zu, "
                : "%s on %s at %s: threads %zu, batch %zu, runs %zu\n",
           loaded->info->family, loaded->info->backend, loaded->info->precision, threads, batch, all.runs);
    printf(json ? "\"median_ms\": %.4f, \"p99_ms\": %.4f, \"pairs_per_second\": %.1f, "
                : "latency  %.3f ms median, %.3f ms p99\nrate     %.1f pairs a second\n",
           median * 1e3, quantile(all, 0.99) * 1e3, (double)batch / median);
    printf(
        json
            ? "\"gops\": %.1f, \"percent_of_peak\": %.1f, \"peak_gflops\": %.1f, \"stages\": ["
            : "work     %.1f G operations a second: %.0f%% of the f32 multiply-add peak, measured at %.1f\n\n"
              "stage, on one thread            ms a pair   G op/s\n",
        operations / median * 1e-9, operations / median / peak * 100, peak * 1e-9);
    for (size_t i = 0; i < count; i++) {
        printf("%s", json && i ? ", " : "");
        printf(json ? "{\"name\": \"%s\", \"ms\": %.4f, \"gops\": %.1f}" : "%-32s %8.3f %8.0f\n",
               stages[i].name, stages[i].seconds / (double)(staged.runs * batch) * 1e3,
               stages[i].operations / stages[i].seconds * 1e-9);
    }
    printf("%s", json ? "]}\n" : "");
}

static mmt_status bench(const engine *loaded, size_t batch, size_t tokens, double seconds, bool json,
                        mmt_error *error) {
    if (batch == 0)
        return FAIL_USAGE(error, "--batch must be at least 1");
    const workload work = {loaded->model, made_up_inputs(loaded->info, batch, tokens), batch,
                           LASTING(float, size_mul(batch, loaded->info->dim)), LASTING(mmt_error, batch)};
    timings all, staged;
    TRY(time_runs(loaded->session, &work, seconds / 10, &all, error)); /* to warm up */
    TRY(time_runs(loaded->session, &work, seconds, &all, error));

    mmt_session_options one = mmt_session_defaults();
    one.threads = 1;
    mmt_session *session = NULL;
    TRY(mmt_session_create(&one, &session, error));
    mmt_status status = time_runs(session, &work, 0, &staged, error);
    stages_watch(loaded->model);
    if (status == MMT_OK)
        status = time_runs(session, &work, seconds / 4, &staged, error);
    mmt_session_free(session);
    if (status == MMT_OK)
        report(loaded, batch, all, staged, json);
    return status;
}

int main(int argc, char **argv) {
    size_t batch = 1, tokens = 32;
    double seconds = 2;
    bool json = false;
    const option options[] = {
        {"batch", "N", "inputs in a call (default 1)", .count = &batch},
        {"tokens", "N", "ids in a text, if the model takes so many (default 32)", .count = &tokens},
        {"seconds", "S", "how long to measure (default 2)", .real = &seconds},
        {"json", NULL, "print one JSON object", .flag = &json},
    };
    const command program = {"Usage: mmt-bench (-m MODEL | --random SEED) [options]\n"
                             "Time a model on made-up pixels and token ids, and show where the time goes.\n",
                             "  mmt-bench --random 42\n"
                             "  mmt-bench -m model --precision i8 --threads 1 --batch 16 --json\n",
                             options, COUNT_OF(options)};
    model_request request;
    command_parse(&program, argc, argv, &request);

    mmt_error error;
    engine loaded;
    mmt_status status = engine_open(&loaded, &request, &error);
    if (status == MMT_OK)
        status = bench(&loaded, batch, tokens, seconds, json, &error);
    engine_close(&loaded);
    return finish(status, &error);
}
