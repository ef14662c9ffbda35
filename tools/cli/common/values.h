/* How texts and numbers are written into each kind of output. */
#pragma once

#include "cli/common/buffer.h"

/* Users' text, safe for one line of a terminal. */
void put_printable(buffer *out, const char *text);

/* One cell of a table with tabs between its cells. Different texts give different cells, and a spreadsheet
 * takes none for a formula. docs/cli.md has the rule. */
void put_cell(buffer *out, const char *text);

/* In quotes, and valid whatever the bytes: those that are not UTF-8 become U+FFFD. */
void put_json_string(buffer *out, const char *text);

/* As "%.9g" writes them, which gives the same floats back. */
void put_floats(buffer *out, const float *values, size_t count, char separator);

/* The start of a float32 .npy file. Its size is the same for every shape of up to three dimensions. */
void put_npy_header(buffer *out, const size_t *shape, size_t rank);
