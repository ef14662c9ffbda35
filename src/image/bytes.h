/* Reading the fields of a file. The caller has checked that integers lie inside it. */
#pragma once

#include "base/file.h"

/* A string literal as bytes, NULs inside it included. */
#define BYTES(literal) ((byte_span){(const uint8_t *)(literal), sizeof(literal) - 1})

static inline uint32_t read_integer(const uint8_t *bytes, size_t size, bool big_endian) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static inline uint32_t read_little(const uint8_t *bytes, size_t size) {
    return read_integer(bytes, size, false);
}

static inline uint32_t read_big(const uint8_t *bytes, size_t size) {
    return read_integer(bytes, size, true);
}

static inline bool has_bytes_at(byte_span span, size_t offset, byte_span wanted) {
    return span.size >= offset + wanted.size && memcmp(span.data + offset, wanted.data, wanted.size) == 0;
}

/* Moves `rest` on by `size` bytes and returns them; NULL if there are fewer. */
static inline const uint8_t *take_bytes(byte_span *rest, size_t size) {
    if (size > rest->size)
        return NULL;
    *rest = (byte_span){rest->data + size, rest->size - size};
    return rest->data - size;
}

static inline bool take_prefix(byte_span *rest, byte_span prefix) {
    return has_bytes_at(*rest, 0, prefix) && take_bytes(rest, prefix.size);
}

/* Returns the end of the copy. */
static inline uint8_t *put_bytes(uint8_t *out, byte_span bytes) {
    return mempcpy(out, bytes.data, bytes.size);
}
