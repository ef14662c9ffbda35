/* A hand-made pickle inside an archive like torch.save's. */
#pragma once

#include "base/span.h"

#include <stdio.h>

enum { ARCHIVE_STORAGES = 10, ARCHIVE_STORAGE_BYTES = 256 };

static inline uint8_t *put_number(uint8_t *out, uint64_t number, size_t size) {
    return copy_to_end(out, &number, size);
}

/* The fields that a member's own header and its entry in the directory share. */
static inline uint8_t *put_fields(uint8_t *out, const char *name, size_t size) {
    out = (uint8_t *)memset(out, 0, 14) + 14; /* version, flags, method, time, checksum */
    out = put_number(put_number(out, size, 4), size, 4);
    return put_number(put_number(out, strlen(name), 2), 0, 2);
}

/* Its storages, "0" to "9", hold zeros. */
static inline byte_span archive_of(byte_span pickle, arena *memory) {
    enum { MEMBERS = ARCHIVE_STORAGES + 1, HEADER_ROOM = 128 };
    uint8_t directory[MEMBERS * HEADER_ROOM] = {0}, *entry = directory;
    uint8_t *start =
        arena_zeroed(memory, pickle.size + MEMBERS * (ARCHIVE_STORAGE_BYTES + 2 * HEADER_ROOM), 1);
    uint8_t *out = start;
    for (int i = 0; i < MEMBERS; i++) {
        char name[32] = "m/data.pkl";
        if (i)
            snprintf(name, sizeof name, "m/data/%d", i - 1);
        const size_t size = i ? ARCHIVE_STORAGE_BYTES : pickle.size;
        entry = put_fields(put_number(entry, 0x02014B50, 6), name, size) + 10;
        entry = copy_to_end(put_number(entry, (uint64_t)(out - start), 4), name, strlen(name));
        out = copy_to_end(put_fields(put_number(out, 0x04034B50, 4), name, size), name, strlen(name));
        out = i ? out + size : copy_to_end(out, pickle.data, size);
    }
    const size_t directory_at = (size_t)(out - start), directory_size = (size_t)(entry - directory);
    out = put_number(copy_to_end(out, directory, directory_size), 0x06054B50, 8);
    out = put_number(put_number(out, MEMBERS, 2), MEMBERS, 2);
    out = put_number(put_number(out, directory_size, 4), directory_at, 6);
    return (byte_span){start, (size_t)(out - start)};
}
