#include "cli/common/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *buffer_reserve(buffer *out, size_t more) {
    const size_t needed = size_add(out->size, more);
    if (needed > out->capacity || !out->data) {
        out->capacity = size_max(needed, size_max(256, out->capacity * 2));
        out->data = must(realloc(out->data, out->capacity));
    }
    return out->data + out->size;
}

void buffer_free(buffer *out) {
    free(out->data);
    *out = (buffer){0};
}

void put_bytes(buffer *out, const void *bytes, size_t size) {
    if (size)
        memcpy(buffer_reserve(out, size), bytes, size);
    out->size += size;
}

void put_text(buffer *out, const char *text) {
    put_bytes(out, text, strlen(text));
}

void put_format(buffer *out, const char *format, ...) {
    for (size_t room = 64;;) {
        va_list arguments;
        va_start(arguments, format);
        const size_t length = (size_t)vsnprintf(buffer_reserve(out, room), room, format, arguments);
        va_end(arguments);
        if (length < room) {
            out->size += length;
            return;
        }
        room = size_add(length, 1);
    }
}
