/* An arena owns many allocations and frees them together: a model's weights, a parser's tables, a call's
 * scratch. Every function returns NULL when memory runs out or a size overflows. */
#pragma once

#include "base/error.h"
#include "base/size.h"

typedef struct arena_chunk arena_chunk;

/* A zeroed arena is empty and ready. It serves one thread at a time. */
typedef struct arena {
    arena_chunk *chunks; /* newest first */
    size_t used;         /* bytes handed out since the last reset */
    size_t peak;         /* the most that `used` has been */
} arena;

/* Not cleared. Allocations of 64 bytes or more start on a cache line, the others on 16 bytes. */
void *arena_alloc(arena *memory, size_t count, size_t size);
void *arena_zeroed(arena *memory, size_t count, size_t size);
#define ARENA_NEW(memory, type, count) ((type *)arena_alloc(memory, count, sizeof(type)))

/* A copy of `size` bytes with a NUL after them. */
char *arena_string(arena *memory, const char *text, size_t size);
char *arena_printf(arena *memory, const char *format, ...) PRINTF_LIKE(2);

/* Room for `needed` items in a growing array, of which `*capacity` exist: `items`, or a larger copy. */
void *arena_grow(arena *memory, void *items, size_t *capacity, size_t needed, size_t size);

/* Takes everything back, and keeps one block of at least `room` bytes and of the peak so far (if memory
 * allows), so that the same work again allocates nothing. */
void arena_reset(arena *memory, size_t room);

void arena_free(arena *memory);

/* memcpy that returns the end of the copy. */
static inline void *copy_to_end(void *to, const void *from, size_t size) {
    return (char *)memcpy(to, from, size) + size;
}
