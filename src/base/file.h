/* Whole files. Messages name the path. */
#pragma once

#include "base/memory.h"

typedef struct byte_span {
    const uint8_t *data;
    size_t size;
} byte_span;

/* Reads a file or a pipe to its end; more than `limit` bytes is an error. A NUL follows the content. */
mmt_status file_read(const char *path, size_t limit, arena *memory, byte_span *content, mmt_error *error);

/* The same from an open descriptor, which stays open. */
mmt_status file_read_open(int descriptor, const char *name, size_t limit, arena *memory, byte_span *content,
                          mmt_error *error);

/* Fails with the system's words for errno. */
mmt_status file_error(const char *path, mmt_error *error);

bool file_exists(const char *path);
bool file_is_folder(const char *path);
