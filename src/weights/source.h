/* The bytes of one weights file, on disk or in the caller's memory. Messages name no file. */
#pragma once

#include "base/file.h"

typedef struct byte_source {
    const char *name;
    int descriptor; /* -1 if the bytes are in memory */
    const uint8_t *bytes;
    size_t size;
    int64_t written; /* when it was opened */
} byte_source;

/* Keeps `path` as the name, and gives it in a message. Whatever it returns, end with source_close. */
mmt_status source_open(const char *path, byte_source *source, mmt_error *error);
void source_close(byte_source *source);

/* Exactly `size` bytes. Several threads may read at once. */
mmt_status source_read(const byte_source *source, size_t offset, size_t size, void *out, mmt_error *error);

/* The same into new memory, which is allocated only if the file has that many bytes. */
mmt_status source_load(const byte_source *source, size_t offset, size_t size, arena *memory, byte_span *out,
                       mmt_error *error);

mmt_status source_check_unchanged(const byte_source *source, mmt_error *error);
