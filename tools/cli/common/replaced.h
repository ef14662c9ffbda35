/* Keeps a job from replacing one of its own inputs. */
#pragma once

#include "cli/common/paths.h"

/* The existing files that a job is going to replace. Zero it to begin. */
typedef struct replaced_files {
    file_facts files[3];
    size_t count;
} replaced_files;

/* A path may be NULL. The checks fail if `input` is one of the files, under any name. */
void replaced_add(replaced_files *replaced, const char *path);
mmt_status replaced_check_facts(const replaced_files *replaced, const char *input, const file_facts *about,
                                mmt_error *error);
mmt_status replaced_check(const replaced_files *replaced, const char *input, mmt_error *error);
