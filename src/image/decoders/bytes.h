/* Reading the fields of a file. The caller has checked that integers lie inside it. */
#pragma once

#include "base/span.h"

/* A string literal as bytes, NULs inside it included. */
#define BYTES(literal) ((byte_span){(const uint8_t *)(literal), sizeof(literal) - 1})

static inline uint32_t read_little(const uint8_t *bytes, size_t size) {
    return (uint32_t)little_endian(bytes, size);
}

static inline uint32_t read_big(const uint8_t *bytes, size_t size) {
    return (uint32_t)((uint64_t)__builtin_bswap32(read_little(bytes, size)) << 8 * size >> 32);
}

static inline bool has_bytes_at(byte_span span, size_t offset, byte_span wanted) {
    return span.size >= offset + wanted.size && memcmp(span.data + offset, wanted.data, wanted.size) == 0;
}

static inline bool take_prefix(byte_span *rest, byte_span prefix) {
    return has_bytes_at(*rest, 0, prefix) && take_bytes(rest, prefix.size);
}

/* Returns the end of the copy. */
static inline uint8_t *put_bytes(uint8_t *out, byte_span bytes) {
    return copy_to_end(out, bytes.data, bytes.size);
}
