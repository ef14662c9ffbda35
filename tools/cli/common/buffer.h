/* Bytes that grow at the end. */
#pragma once

#include "cli/common/program.h"

/* A zeroed buffer is empty and ready. */
typedef struct buffer {
    char *data;
    size_t size, capacity;
} buffer;

/* Room for `more` bytes at the end, which it returns; the size stays. */
char *buffer_reserve(buffer *out, size_t more);
void buffer_free(buffer *out);

void put_bytes(buffer *out, const void *bytes, size_t size);
void put_text(buffer *out, const char *text);
void put_format(buffer *out, const char *format, ...) PRINTF_LIKE(2);
