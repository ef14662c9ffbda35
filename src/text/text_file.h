/* A text file in memory, and messages that point into it. */
#pragma once

#include "text/scan.h"

typedef struct text_file {
    const char *name; /* NULL for bytes that came without one */
    byte_span text;
} text_file;

/* Drops a BOM, and refuses what is not UTF-8 text. */
mmt_status text_file_open(byte_span content, const char *name, text_file *file, mmt_error *error);

/* The same for a vocabulary or a list of merges on disk. */
mmt_status text_file_read(const char *path, arena *memory, text_file *file, mmt_error *error);

/* Returns `status`. If that is a failure, puts "name:line: " before the message. */
mmt_status text_file_blame(const text_file *file, const uint8_t *place, mmt_status status, mmt_error *error);

#define FAIL_AT(file, place, error, status, ...)                                                             \
    (text_file_blame(file, place, FAIL(error, status, __VA_ARGS__), error), (status))
