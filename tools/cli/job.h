/* mmt-embed and mmt-predict are one program: they differ in the call that they make and what a row holds. */
#pragma once

#include "cli/options.h"
#include "cli/output.h"

typedef enum result_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_NPY } result_format;

typedef struct job {
    bool predict;
    model_request request;
    const char *image, *token_file, *text; /* one pair */
    const char *attention;
    int block;
    bool per_head;
    const char *manifest; /* a batch */
    size_t shard, shards;
    bool resume;
    bool truncate, normalize;
    size_t top;
    const char *output; /* NULL for standard output */
    result_format format;
    bool format_given;

    replaced_files replaced;
    engine engine;
    size_t width; /* floats in a row */
} job;

/* The whole program. `program` has the help text and the options that only it takes, which point into `work`.
 */
int job_main(job *work, const command *program, int argc, char **argv);

/* Loads the model, or the tower of it that such inputs need. */
mmt_status job_load(job *work, bool pictures, bool texts, mmt_error *error);

/* `rows` is [count, work->width], `errors` is [count]. */
mmt_status job_compute(const job *work, const mmt_input *inputs, size_t count, float *rows,
                       mmt_error *errors);

mmt_status run_pair(job *work, mmt_error *error);
mmt_status run_batch(job *work, size_t *failed, mmt_error *error);
