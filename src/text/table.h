/* A hash table from strings of bytes to numbers that are not negative. */
#pragma once

#include "base/file.h"

typedef struct table_slot {
    const uint8_t *key; /* NULL in a free slot */
    uint32_t size;
    int32_t value;
} table_slot;

typedef struct table {
    table_slot *slots;
    size_t mask;
} table;

/* With room for `capacity` keys. False if memory runs out. */
bool table_create(table *map, size_t capacity, arena *memory);

/* The key's bytes must outlive the table. A key that is there already gets the new value. */
void table_put(table *map, byte_span key, int32_t value);

/* -1 if the key is not there. */
int32_t table_get(const table *map, byte_span key);

/* Of the keys and values, whatever their order. */
uint64_t table_digest(const table *map);

uint64_t hash_bytes(byte_span bytes, uint64_t seed);
