#include "base/memory.h"

#include "base/system.h"

#include <stdarg.h>
#include <stdio.h>

#if defined(__has_include) && __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { SMALL = 16, FIRST_CHUNK = 16 << 10, LARGEST_GROWTH = 32 << 20 };

/* A small chunk's bytes follow this header. A large one's are mapped apart, so that a leak checker can follow
 * the list. */
struct arena_chunk {
    arena_chunk *next;
    char *bytes;
    size_t size, used;
};

static bool add_chunk(arena *memory, size_t room) {
    const bool large = room > HUGE_PAGE / 2;
    const size_t size = round_up(room, large ? HUGE_PAGE : CACHE_LINE);
    arena_chunk *chunk = system_allocate(CACHE_LINE + (large ? 0 : size));
    char *bytes = !chunk ? NULL : large ? system_map(size) : (char *)chunk + CACHE_LINE;
    if (!bytes) {
        system_free(chunk);
        return false;
    }
    *chunk = (arena_chunk){memory->chunks, bytes, size, 0};
    ASAN_POISON_MEMORY_REGION(bytes, size);
    memory->chunks = chunk;
    return true;
}

void *arena_alloc(arena *memory, size_t count, size_t size) {
    const size_t bytes = size_mul(count, size);
    if (bytes > PTRDIFF_MAX / 2)
        return NULL;
    const size_t alignment = bytes >= CACHE_LINE ? CACHE_LINE : SMALL;
    const size_t span = round_up(bytes + 1, SMALL); /* the spare byte lets AddressSanitizer see an overrun */
    arena_chunk *chunk = memory->chunks;
    while (chunk && round_up(chunk->used, alignment) + span > chunk->size)
        chunk = chunk->next;
    if (!chunk) {
        if (!add_chunk(memory, size_max(span, size_max(FIRST_CHUNK, size_min(memory->used, LARGEST_GROWTH)))))
            return NULL;
        chunk = memory->chunks;
    }
    char *start = chunk->bytes + round_up(chunk->used, alignment);
    chunk->used = (size_t)(start - chunk->bytes) + span;
    memory->used += span + alignment - SMALL;
    memory->peak = size_max(memory->peak, memory->used);
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
    return start;
}

void *arena_zeroed(arena *memory, size_t count, size_t size) {
    void *start = arena_alloc(memory, count, size);
    return start ? memset(start, 0, count * size) : NULL;
}

char *arena_string(arena *memory, const char *text, size_t size) {
    char *copy = arena_alloc(memory, size_add(size, 1), 1);
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *arena_printf(arena *memory, const char *format, ...) {
    va_list measure, write;
    va_start(measure, format);
    va_copy(write, measure);
    const int length = vsnprintf(NULL, 0, format, measure);
    char *text = length < 0 ? NULL : arena_alloc(memory, (size_t)length + 1, 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, write);
    va_end(write);
    va_end(measure);
    return text;
}

void *arena_grow(arena *memory, void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    const size_t larger = size_max(needed, size_max(16, size_mul(*capacity, 2)));
    void *copy = arena_alloc(memory, larger, size);
    if (!copy)
        return NULL;
    if (items)
        memcpy(copy, items, *capacity * size);
    *capacity = larger;
    return copy;
}

void arena_reset(arena *memory, size_t room) {
    const size_t peak = size_max(memory->peak, room);
    arena_chunk *chunk = memory->chunks;
    if (chunk && !chunk->next && chunk->size >= peak) {
        ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->used);
        chunk->used = 0;
    } else {
        arena_free(memory);
        if (peak && !add_chunk(memory, peak))
            return;
    }
    memory->used = 0;
    memory->peak = peak;
}

void arena_free(arena *memory) {
    for (arena_chunk *chunk = memory->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        ASAN_UNPOISON_MEMORY_REGION(chunk->bytes, chunk->size);
        if (chunk->size >= HUGE_PAGE)
            system_unmap(chunk->bytes, chunk->size);
        system_free(chunk);
    }
    *memory = (arena){0};
}
