#include "text/table.h"

#include "base/span.h"

enum { PACKED = sizeof(uint64_t) };

static uint64_t mix(uint64_t value) {
    value *= 0x9E3779B97F4A7C15U;
    value ^= value >> 32;
    value *= 0x9E3779B97F4A7C15U;
    return value ^ value >> 29;
}

static uint64_t load_32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Up to eight bytes, read as overlapping pieces, which is faster than a loop over them. */
static inline uint64_t pack(const uint8_t *at, size_t size) {
    if (size >= 4)
        return load_32(at) ^ load_32(at + size - 4) << 32;
    return size ? at[0] | (uint64_t)at[size / 2] << 8 | (uint64_t)at[size - 1] << 16 : 0;
}

static inline uint64_t hash_inline(byte_span bytes, uint64_t seed) {
    uint64_t hash = (seed + bytes.size) * 0x9E3779B97F4A7C15U;
    for (; bytes.size > PACKED; bytes = span_from(bytes, PACKED))
        hash = mix(hash ^ pack(bytes.data, PACKED));
    return mix(hash ^ pack(bytes.data, bytes.size));
}

uint64_t hash_bytes(byte_span bytes, uint64_t seed) {
    return hash_inline(bytes, seed);
}

bool table_create(table *map, size_t capacity, arena *memory) {
    size_t count = 8;
    while (count < capacity * 2)
        count *= 2;
    *map = (table){arena_zeroed(memory, count, sizeof(table_slot)), count - 1, 0};
    return map->slots;
}

/* The table's address is the seed, so that no file can be made up of keys that collide. */
static inline size_t home_of(const table *map, byte_span key) {
    return (size_t)hash_inline(key, (uintptr_t)map->slots) & map->mask;
}

static inline table_slot *find_slot(const table *map, byte_span key) {
    const uint64_t packed = pack(key.data, size_min(key.size, PACKED));
    for (size_t index = home_of(map, key);; index++) {
        table_slot *slot = &map->slots[index & map->mask];
        if (!slot->size ||
            (slot->size == key.size + 1 &&
             (key.size <= PACKED ? slot->packed == packed : memcmp(slot->key, key.data, key.size) == 0)))
            return slot;
    }
}

void table_expect(const table *map, byte_span key) {
    __builtin_prefetch(&map->slots[home_of(map, key)]);
}

void table_put(table *map, byte_span key, int32_t value) {
    table_slot *slot = find_slot(map, key);
    if (slot->size)
        map->digest -= hash_bytes(key, (uint64_t)slot->value << 32);
    map->digest += hash_bytes(key, (uint64_t)value << 32);
    *slot = (table_slot){.key = key.data, (uint32_t)key.size + 1, value};
    if (key.size <= PACKED)
        slot->packed = pack(key.data, key.size);
}

int32_t table_get(const table *map, byte_span key) {
    const table_slot *slot = find_slot(map, key);
    return slot->size ? slot->value : -1;
}
