#include "image/decoders/stb.h"

#pragma GCC diagnostic ignored "-Wunused-function" /* most of stb's interface */

typedef struct stb_call {
    arena *scratch;
    byte_span inflated;
    bool exhausted;
} stb_call;

/* stb's hooks take no context. */
static _Thread_local stb_call *call;

static void *stb_allocate(const void *old, size_t old_size, size_t size) {
    void *block = arena_alloc(call->scratch, size, 1);
    call->exhausted |= !block;
    return block && old ? memcpy(block, old, size_min(old_size, size)) : block;
}

#define STBI_MALLOC(size) stb_allocate(NULL, 0, size)
#define STBI_REALLOC_SIZED(old, old_size, size) stb_allocate(old, old_size, size)
#define STBI_FREE(block) ((void)(block))
#define STBI_ASSERT(condition) ((void)0)
#define STBI_ONLY_PNG
#define STBI_NO_ZLIB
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

/* With STBI_NO_ZLIB, stb leaves this function to us. */
static char *stbi_zlib_decode_malloc_guesssize_headerflag(const char *buffer, int len, int initial_size,
                                                          int *outlen, int parse_header) {
    (void)buffer, (void)len, (void)initial_size, (void)parse_header;
    *outlen = (int)call->inflated.size;
    return (char *)call->inflated.data;
}

mmt_status stb_decode(const uint8_t header[HEADER_SIZE], byte_span inflated, arena *scratch, raster *pixels,
                      mmt_error *error) {
    /* A file with this header, one byte of data and blank CRCs. */
    uint8_t file[64], *copy = put_bytes(file, BYTES(PNG_SIGNATURE "\0\0\0\15IHDR"));
    const uint8_t *end = put_bytes(copy_to_end(copy, header, HEADER_SIZE),
                                   BYTES("\0\0\0\0\0\0\0\1IDAT\0\0\0\0\0\0\0\0\0IEND\0\0\0\0"));
    copy[COLOUR_AT] = header[COLOUR_AT] == INDEXED ? GREY : header[COLOUR_AT];

    const bool deep_grey = header[COLOUR_AT] == GREY && header[DEPTH_AT] == 16;
    stb_call own = {scratch, inflated, false};
    int size = (int)(end - file), width = 0, height = 0, channels = 0;
    call = &own;
    void *decoded = deep_grey ? (void *)stbi_load_16_from_memory(file, size, &width, &height, &channels, 0)
                              : (void *)stbi_load_from_memory(file, size, &width, &height, &channels, 0);
    pixels->top_row = decoded;
    call = NULL;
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
