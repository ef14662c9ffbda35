#include "text/table.h"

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

/* The last one to eight bytes are read as overlapping pieces, which is faster than a loop over them. */
uint64_t hash_bytes(byte_span bytes, uint64_t seed) {
    const uint8_t *at = bytes.data;
    size_t left = bytes.size;
    uint64_t hash = (seed + left) * 0x9E3779B97F4A7C15U;
    for (; left > 8; at += 8, left -= 8)
        hash = mix(hash ^ load_32(at) ^ load_32(at + 4) << 32);
    if (left >= 4)
        hash ^= load_32(at) ^ load_32(at + left - 4) << 32;
    else if (left)
        hash ^= at[0] | (uint64_t)at[left / 2] << 8 | (uint64_t)at[left - 1] << 16;
    return mix(hash);
}

bool table_create(table *map, size_t capacity, arena *memory) {
    size_t count = 8;
    while (count < capacity * 2)
        count *= 2;
    *map = (table){arena_zeroed(memory, count, sizeof(table_slot)), count - 1};
    return map->slots;
}

/* The table's address is the seed, so that no file can be made up of keys that collide. */
static table_slot *find_slot(const table *map, byte_span key) {
    for (size_t index = (size_t)hash_bytes(key, (uintptr_t)map->slots);; index++) {
        table_slot *slot = &map->slots[index & map->mask];
        if (!slot->key || (slot->size == key.size && memcmp(slot->key, key.data, key.size) == 0))
            return slot;
    }
}

void table_put(table *map, byte_span key, int32_t value) {
    *find_slot(map, key) = (table_slot){key.data, (uint32_t)key.size, value};
}

int32_t table_get(const table *map, byte_span key) {
    const table_slot *slot = find_slot(map, key);
    return slot->key ? slot->value : -1;
}

uint64_t table_digest(const table *map) {
    uint64_t sum = 0;
    for (size_t i = 0; map->slots && i <= map->mask; i++) {
        const table_slot *slot = &map->slots[i];
        if (slot->key)
            sum += hash_bytes((byte_span){slot->key, slot->size}, (uint64_t)slot->value << 32);
    }
    return sum;
}
