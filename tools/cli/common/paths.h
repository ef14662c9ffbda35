/* The paths that users give. */
#pragma once

#include "base/system.h"
#include "cli/common/program.h"

/* Whether `path` ends in one of `extensions`, such as ".json .jsonl", in any letter case. */
bool has_extension(const char *path, const char *extensions);

/* Fails if nothing is at `path`, with a hint for users who took the option for something else. */
mmt_status check_exists(const char *path, const char *hint, mmt_error *error);

/* The folder of `path` with its last slash, or "" for a bare name. */
const char *folder_of(const char *path);

/* The absolute path with links followed, or `path` itself if there is no such file. */
const char *resolve(const char *path);

static inline bool same_file(const file_facts *a, const file_facts *b) {
    return a->device == b->device && a->number == b->number;
}
