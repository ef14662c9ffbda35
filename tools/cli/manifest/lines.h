/* A file or a pipe, a line at a time. LF, CRLF and CR all end a line. */
#pragma once

#include "base/utf8.h"
#include "cli/common/buffer.h"

enum { LONGEST_LINE = 16 << 20 };

/* Set the first two and zero the rest. A copy with `ended` set looks ahead through what is already held. */
typedef struct line_reader {
    int descriptor;
    const char *name;
    buffer held;
    size_t start;  /* of the next line in `held` */
    size_t number; /* of the line last returned, from 1 */
    bool after_cr, ended;
} line_reader;

/* The line lasts until the next call, and has no line end or BOM. Its `data` is NULL at the end. */
mmt_status lines_next(line_reader *reader, byte_span *line, mmt_error *error);

/* Reads until `size` bytes are held, or to the end. */
mmt_status lines_hold(line_reader *reader, size_t size, mmt_error *error);

/* Whether a line that is not blank can be had without waiting. */
bool lines_ready(const line_reader *reader);

/* Without white space, no-break spaces and BOMs at its ends. */
byte_span trim(byte_span text);
