/* The options that mmt-embed and mmt-predict share, and the model that they ask for. */
#pragma once

#include "cli/common/options.h"
#include "cli/common/output.h"
#include "cli/common/replaced.h"

typedef enum result_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_NPY } result_format;

typedef struct job {
    bool predict;
    model_request request;
    const char *image, *token_file, *text; /* one pair */
    const char *attention;
    int block;
    bool per_head;
    const char *manifest, *columns; /* a batch */
    size_t shard, shards;
    bool resume;
    bool truncate, normalize;
    size_t top;
    const char *output; /* NULL for standard output */
    result_format format;
    bool format_given;

    replaced_files replaced;
    engine engine;

    size_t width;     /* floats in a row */
    bool some_failed; /* of the items in a batch */
} job;

/* `program` has the help text and the options that only it takes, which point into `work`. */
mmt_status job_parse(job *work, const command *program, int argc, char **argv, mmt_error *error);

/* Loads the model, or the tower of it that such inputs need. */
mmt_status job_load(job *work, bool pictures, bool texts, mmt_error *error);

/* Frees the model, reports a failure, and returns the exit status. */
int job_finish(job *work, mmt_status status, const mmt_error *error);
