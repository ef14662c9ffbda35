/* A file that takes its name only when it is whole. Until then it is NAME.partial, which one job at a time
 * may hold. Standard output, devices and pipes are written directly. */
#pragma once

#include "cli/common/buffer.h"
#include "cli/common/paths.h"

/* Zero it to begin. A file that replaces another keeps that one's permissions. */
typedef struct output {
    const char *name;    /* for messages; NULL until it is open */
    const char *path;    /* with links followed */
    const char *partial; /* NULL where it is written directly, and once it has its name */
    int descriptor;
    size_t written;
    const struct output *like; /* NULL, or an open output whose permissions a new file should have */
    bool replaces;
    file_facts earlier; /* of the file that it replaces */
    buffer pending;     /* what the next flush writes */
} output;

/* Whether `path` would be written directly. NULL is standard output. */
bool output_is_direct(const char *path);

/* Leaves what an earlier job wrote to the partial file: read that if it is wanted, then call output_cut. */
mmt_status output_reopen(output *out, const char *path, mmt_error *error);
mmt_status output_cut(output *out, size_t size, mmt_error *error);

/* The two together, to start from nothing. */
mmt_status output_open(output *out, const char *path, mmt_error *error);

mmt_status output_write(output *out, const void *bytes, size_t size, mmt_error *error);
mmt_status output_flush(output *out, mmt_error *error);

/* Of what has reached the file. */
size_t output_size(const output *out);

/* Gives the files their names, in order, once all are on the disk. Any that are not open are skipped. */
mmt_status output_commit(output *files, size_t count, mmt_error *error);

/* Removes a file that was not committed, unless `keep` is set. */
void output_close(output *out, bool keep);
