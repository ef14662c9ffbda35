/* Looking at bytes that need not end in a NUL. */
#pragma once

#include "base/file.h"

static inline byte_span span_of(const char *text) {
    return (byte_span){(const uint8_t *)text, strlen(text)};
}

/* `at` is at most the size. */
static inline byte_span span_from(byte_span bytes, size_t at) {
    return (byte_span){bytes.data + at, bytes.size - at};
}

static inline byte_span span_between(const uint8_t *start, const uint8_t *end) {
    return (byte_span){start, (size_t)(end - start)};
}

/* Moves `rest` on by `size` bytes and returns them; NULL if there are fewer. */
static inline const uint8_t *take_bytes(byte_span *rest, size_t size) {
    if (size > rest->size)
        return NULL;
    *rest = span_from(*rest, size);
    return rest->data - size;
}

static inline bool span_starts_with(byte_span bytes, const char *text) {
    const size_t length = strlen(text);
    return bytes.size >= length && (!length || memcmp(bytes.data, text, length) == 0);
}

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static inline bool span_is(byte_span bytes, const char *text) {
    return bytes.size == strlen(text) && span_starts_with(bytes, text);
}

/* The first place where `text`, which is short and not empty, stands; NULL if there is none. */
static inline const uint8_t *span_find(byte_span bytes, const char *text) {
    for (const uint8_t *at; bytes.size && (at = memchr(bytes.data, text[0], bytes.size));) {
        bytes = span_from(bytes, (size_t)(at - bytes.data));
        if (span_starts_with(bytes, text))
            return at;
        bytes = span_from(bytes, 1);
    }
    return NULL;
}

static inline bool span_contains(byte_span bytes, const char *text) {
    return span_find(bytes, text);
}

/* An unsigned integer of `size` bytes, at most 8. */
static inline uint64_t little_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}
