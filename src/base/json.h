/* JSON as Python and editors write it. */
#pragma once

#include "base/file.h"

#include <jansson.h>

/* Accepts a BOM, NaN and Infinity (read as null), and integers of any length: every number is a real.
 * `name` is for messages. The caller releases *root with json_decref. */
mmt_status json_parse(byte_span text, const char *name, json_t **root, mmt_error *error);

/* The same from a file. */
mmt_status json_read(const char *path, json_t **root, mmt_error *error);

/* The same from `name` in `folder`. *root is NULL, with no error, if there is no such file or `folder` is
 * NULL. */
mmt_status json_read_optional(const char *folder, const char *name, json_t **root, mmt_error *error);

/* Plain JSON with jansson's `flags`, and no key twice. The message names no file. */
mmt_status json_parse_strict(byte_span text, size_t flags, json_t **root, mmt_error *error);

/* Any value as compact JSON; NULL if memory runs out. */
const char *json_to_text(const json_t *value, arena *memory);
