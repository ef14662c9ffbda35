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

static inline bool span_starts_with(byte_span bytes, const char *text) {
    const size_t length = strlen(text);
    return bytes.size >= length && (!length || memcmp(bytes.data, text, length) == 0);
}

static inline bool span_is(byte_span bytes, const char *text) {
    return bytes.size == strlen(text) && span_starts_with(bytes, text);
}

static inline bool span_contains(byte_span bytes, const char *text) {
    return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

/* An unsigned integer of `size` bytes, at most 8. */
static inline uint64_t little_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}
