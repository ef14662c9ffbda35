/* Whole files. Messages name the path. */
#pragma once

#include "base/memory.h"
#include "base/system.h"

typedef struct byte_span {
    const uint8_t *data;
    size_t size;
} byte_span;

/* Reads a file or a pipe to its end; more than `limit` bytes is an error. A NUL follows the content. */
mmt_status file_read(const char *path, size_t limit, arena *memory, byte_span *content, mmt_error *error);

/* The same from an open descriptor, which stays open. */
mmt_status file_read_open(int descriptor, const char *name, size_t limit, arena *memory, byte_span *content,
                          mmt_error *error);

/* Opens a file to read, but refuses a pipe or a device without waiting for it. After a failure *descriptor is
 * -1. */
mmt_status file_open_regular(const char *path, int *descriptor, file_facts *about, mmt_error *error);

/* Fails with the system's words for errno, or with what a path is that names no file. */
mmt_status file_error(const char *path, mmt_error *error);

bool file_exists(const char *path);
bool file_is_folder(const char *path);

/* *joined is `path` inside `folder`. A model from the internet may not have other files read, so a path that
 * leaves the folder is an error; `name` is the key that gave it. */
mmt_status path_within(const char *folder, const char *name, const char *path, arena *memory,
                       const char **joined, mmt_error *error);

/* What follows the last separator. */
const char *path_name(const char *path);

/* Whether it is a URL or a data URI, which is never fetched or decoded. */
bool path_is_address(const char *path);

/* `path` if it is a folder, or else the folder that it lies in, with no slash at the end. NULL without
 * memory. */
const char *path_folder(const char *path, arena *memory);
