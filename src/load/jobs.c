/* Reads and packs the bound tensors, one matrix at a time on each thread. */
#include "load/jobs.h"

#include "base/cpu.h"
#include "base/hash.h"
#include "base/pool.h"

enum {
    MOST_THREADS = 4,           /* each holds a whole matrix of floats, and memory is soon the limit anyway */
    FLOATS_PER_THREAD = 1 << 18 /* fewer are read before a thread has started */
};

typedef struct reading {
    const loader *load;
    read_job **jobs;
    matrix scratch; /* a row a thread */
} reading;

static mmt_status read_values(const loader *load, read_job *job, const tensor *source, float *values,
                              mmt_error *error) {
    TRY(tensor_read(source, values, error));
    if (load->options->fingerprint)
        job->fingerprint = hash_add(job->fingerprint, values, source->count * sizeof(float));
    return MMT_OK;
}

/* Floats of scratch for a job: the stack, its bias, and then its gain, or a slice's room to be packed in. */
static size_t job_floats(const read_job *job) {
    size_t most = job->gain ? job->rows : 0;
    for (const weight_slice *slice = job->slices; slice; slice = slice->next) {
        const linear_layer *layer = slice->layer;
        most = size_max(most, pack_scratch(layer->inputs) +
                                  (slice->transposed ? layer->outputs * layer->inputs : 0));
    }
    return job->plain ? 0 : round_up(job->rows * (job->cols + 1), WIDEST_VECTOR) + most;
}

static void pack_slice(const kernel_table *kernels, const weight_slice *slice, matrix stack,
                       const float *bias, float *scratch) {
    linear_layer *layer = slice->layer;
    matrix weight = matrix_rows(stack, slice->first, layer->outputs);
    if (slice->transposed) {
        weight = matrix_over(scratch + pack_scratch(layer->inputs), layer->outputs, layer->inputs);
        kernels->transpose(matrix_rows(stack, slice->first, layer->inputs), weight);
    } else {
        memcpy(layer->bias, bias + slice->first, layer->outputs * sizeof(float));
    }
    kernels->pack(layer, weight, scratch);
}

static void apply_gain(const float *gain, matrix stack, float *bias) {
    for (size_t row = 0; row < stack.rows; row++) {
        for (size_t i = 0; i < stack.cols; i++)
            matrix_row(stack, row)[i] *= gain[row];
        bias[row] *= gain[row];
    }
}

static mmt_status run_job(const loader *load, read_job *job, float *scratch, mmt_error *error) {
    job->fingerprint = 0;
    if (job->plain)
        return read_values(load, job, job->weights[0], job->plain, error);

    const matrix stack = matrix_over(scratch, job->rows, job->cols);
    float *bias = memset(matrix_row(stack, job->rows), 0, job->rows * sizeof(float));
    for (size_t part = 0; part < job->count; part++) {
        const size_t first = part * job->rows / job->count;
        TRY(read_values(load, job, job->weights[part], matrix_row(stack, first), error));
        if (job->biases[part])
            TRY(read_values(load, job, job->biases[part], bias + first, error));
    }
    scratch += round_up(job->rows * (job->cols + 1), WIDEST_VECTOR);
    if (job->gain) {
        TRY(read_values(load, job, job->gain, scratch, error));
        apply_gain(scratch, stack, bias);
    }
    for (const weight_slice *slice = job->slices; slice; slice = slice->next)
        pack_slice(load->kernels, slice, stack, bias, scratch);
    return MMT_OK;
}

static void job_task(void *context, size_t index, size_t thread) {
    reading *all = context;
    all->jobs[index]->failed =
        run_job(all->load, all->jobs[index], matrix_row(all->scratch, thread), NULL) != MMT_OK;
}

static mmt_status run_jobs(loader *load) {
    size_t count = 0, floats = 0, largest = 0;
    for (const read_job *job = load->jobs; job; job = job->next, count++) {
        floats += job->rows * job->cols;
        largest = size_max(largest, round_up(job_floats(job), WIDEST_VECTOR));
    }
    const size_t allowed = load->options->threads ? load->options->threads : cpu_count();
    const size_t threads = size_min(size_min(allowed, MOST_THREADS), 1 + floats / FLOATS_PER_THREAD);
    reading all = {load, ARENA_NEW(&load->scratch, read_job *, count),
                   matrix_over(ARENA_NEW(&load->scratch, float, threads *largest), threads, largest)};
    if (!all.jobs || !all.scratch.data)
        return FAIL_MEMORY(load->error);
    count = 0;
    for (read_job *job = load->jobs; job; job = job->next)
        all.jobs[count++] = job;

    pool *workers = NULL;
    TRY(pool_create(threads, &workers, load->error));
    pool_run(workers, count, job_task, &all);
    pool_free(workers);

    mmt_status status = MMT_OK;
    for (read_job *job = load->jobs; job && status == MMT_OK; job = job->next) {
        /* The first failed job runs again to get its message, which is then the same on any number of
         * threads. */
        if (job->failed)
            status = run_job(load, job, all.scratch.data, load->error);
        load->fingerprint = hash_add(load->fingerprint, &job->fingerprint, sizeof job->fingerprint);
    }
    TRY(checkpoint_check_unchanged(load->file, load->error));
    return status;
}

void loader_read(loader *load) {
    LOADER_TRY(load, run_jobs(load));
}
