/* A hash table from strings of bytes to numbers that are not negative. */
#pragma once

#include "base/file.h"

typedef struct table_slot {
    union {
        uint64_t packed;    /* a key of up to eight bytes, which is then compared in one step */
        const uint8_t *key; /* a longer one */
    };
    uint32_t size; /* of the key, plus 1; 0 in a free slot */
    int32_t value;
} table_slot;

typedef struct table {
    table_slot *slots;
    size_t mask;
    uint64_t digest; /* of the keys and values, whatever their order. Stored fingerprints depend on it */
} table;

/* With room for `capacity` keys. False if memory runs out. */
bool table_create(table *map, size_t capacity, arena *memory);

/* The key's bytes must outlive the table. A key that is there already gets the new value. */
void table_put(table *map, byte_span key, int32_t value);

/* -1 if the key is not there. */
int32_t table_get(const table *map, byte_span key);

/* Starts to fetch the key's slot into the cache, for a put that will follow soon. */
void table_expect(const table *map, byte_span key);

uint64_t hash_bytes(byte_span bytes, uint64_t seed);
