/* The names of a head's classes. */
#pragma once

#include "base/memory.h"

/* `text` is a JSON list, a JSON object from id to name, or names separated by commas. The labels come in the
 * order of their ids, and live in `memory`. */
mmt_status labels_parse(const char *text, arena *memory, const char ***labels, size_t *count,
                        mmt_error *error);

/* Reads a file that has one label a line, or JSON, into *text, which labels_parse takes. */
mmt_status labels_read_file(const char *path, arena *memory, const char **text, mmt_error *error);
