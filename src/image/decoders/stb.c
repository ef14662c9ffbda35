#include "image/decoders/stb.h"

#pragma GCC diagnostic ignored "-Wunused-function" /* most of stb's interface */

typedef struct stb_heap {
    arena *scratch;
    size_t largest_block;
    bool exhausted;
} stb_heap;

/* stb's allocation hooks take no context. */
static _Thread_local stb_heap *heap;

static void *stb_allocate(const void *old, size_t old_size, size_t size) {
    if (size > heap->largest_block)
        return NULL;
    void *block = arena_alloc(heap->scratch, size, 1);
    heap->exhausted |= !block;
    return block && old ? memcpy(block, old, size_min(old_size, size)) : block;
}

#define STBI_MALLOC(size) stb_allocate(NULL, 0, size)
#define STBI_REALLOC_SIZED(old, old_size, size) stb_allocate(old, old_size, size)
#define STBI_FREE(block) ((void)(block))
#define STBI_ASSERT(condition) ((void)0)
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_FAILURE_STRINGS /* they are not all safe on several threads */
#define STB_IMAGE_STATIC
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#endif
#ifndef __clang__
/* About callbacks, which reading from memory never calls. */
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <stb_image.h>

mmt_status stb_decode(byte_span file, bool deep_grey, size_t largest_block, arena *scratch, raster *pixels,
                      mmt_error *error) {
    stb_heap own = {scratch, largest_block, false};
    int width = 0, height = 0, channels = 0;
    heap = &own;
    void *decoded =
        deep_grey ? (void *)stbi_load_16_from_memory(file.data, (int)file.size, &width, &height, &channels, 0)
                  : (void *)stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, 0);
    pixels->top_row = decoded;
    heap = NULL;
    if (own.exhausted)
        return FAIL_MEMORY(error);
    if (!pixels->top_row)
        return FAIL_DAMAGED(error, "PNG", "its pixels can't be decoded");
    pixels->width = (size_t)width;
    pixels->height = (size_t)height;
    pixels->bits = 8 * (size_t)channels;
    pixels->stride = (ptrdiff_t)width * channels;
    return deep_grey ? narrow_greys(decoded, pixels->width * pixels->height, error) : MMT_OK;
}
