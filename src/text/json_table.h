/* A cursor over the long, flat tables in a tokenizer's JSON. Building jansson's tree for tens of thousands of
 * entries would take longer than the rest of a small model's start, so jansson gets only what lies round
 * them. */
#pragma once

#include "base/json.h"
#include "text/text_file.h"

typedef struct json_cursor {
    const text_file *file;
    byte_span rest;
    arena *scratch;
    mmt_error *error;
} json_cursor;

/* Each skips white space first. json_take moves past `sign` if that comes next. */
bool json_take(json_cursor *json, char sign);
mmt_status json_expect(json_cursor *json, char sign);
mmt_status json_take_string(json_cursor *json, byte_span *text);
mmt_status json_take_id(json_cursor *json, size_t *id);
mmt_status json_take_real(json_cursor *json, double *value); /* the text must be followed by a NUL */

typedef enum json_layout { NOT_JSON, JSON_LIST, JSON_TOKEN_TO_ID, JSON_TOKENIZER } json_layout;

/* Tells by how the text starts. */
json_layout json_layout_of(byte_span text);

/* A tokenizer.json, with the two tables of its model left as text: empty where there is none. */
typedef struct json_outline {
    json_t *root; /* in which each of them is `true`; the caller releases it */
    byte_span vocab, merges;
} json_outline;

mmt_status json_read_outline(const text_file *file, arena *scratch, json_outline *outline, mmt_error *error);
