#include "cli/draw/canvas.h"

#include <stdlib.h>
#include <zlib.h>

/* zlib at its fastest is quicker than stb's own deflate, and packs tighter. */
static unsigned char *deflate_fast(unsigned char *bytes, int size, int *packed_size, int quality) {
    (void)quality;
    uLongf room = compressBound((uLong)size);
    unsigned char *packed = must(malloc(room));
    must(compress2(packed, &room, bytes, (uLong)size, Z_BEST_SPEED) == Z_OK ? packed : NULL);
    *packed_size = (int)room;
    return packed;
}

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBIW_ZLIB_COMPRESS deflate_fast
#define STBIW_MALLOC(size) must(malloc(size))
#define STBIW_REALLOC(bytes, size) must(realloc(bytes, size))
#define STBIW_FREE free
#include <stb_easy_font.h>
#include <stb_image_write.h>

enum { FONT_SCALE = 2, MOST_LETTERS = 32, MOST_STROKES = 16 * MOST_LETTERS };

typedef struct ascii {
    char text[MOST_LETTERS + 1];
} ascii;

static ascii to_ascii(const char *text) {
    ascii plain = {{0}};
    size_t length = 0;
    for (const uint8_t *byte = (const uint8_t *)text; *byte && length < MOST_LETTERS; byte++)
        if ((*byte & 0xc0) != 0x80) /* the first byte of a character */
            plain.text[length++] = (char)(*byte >= ' ' && *byte <= '~' ? *byte : '?');
    return plain;
}

void canvas_fill(canvas *page, size_t left, size_t top, size_t width, size_t height, colour paint) {
    for (size_t y = top; y < size_min(top + height, page->height); y++)
        for (size_t x = left; x < size_min(left + width, page->width); x++)
            page->pixels[y * page->width + x] = paint;
}

size_t canvas_text_width(const char *text) {
    ascii plain = to_ascii(text);
    return FONT_SCALE * (size_t)stb_easy_font_width(plain.text);
}

void canvas_text(canvas *page, size_t left, size_t top, const char *text, colour paint) {
    float strokes[MOST_STROKES][4][4] = {0}; /* rectangles: four corners, clockwise, of x, y, z and colour */
    ascii plain = to_ascii(text);
    const int count = stb_easy_font_print(0, 0, plain.text, NULL, strokes, sizeof strokes);
    for (int i = 0; i < count; i++) {
        const float *from = strokes[i][0], *to = strokes[i][2];
        canvas_fill(page, left + FONT_SCALE * (size_t)from[0], top + FONT_SCALE * (size_t)from[1],
                    FONT_SCALE * (size_t)(to[0] - from[0]), FONT_SCALE * (size_t)(to[1] - from[1]), paint);
    }
}

static void collect(void *out, void *bytes, int size) {
    put_bytes(out, bytes, (size_t)size);
}

void put_png(buffer *out, const canvas *page) {
    stbi_write_force_png_filter = 2; /* "up": trying all five on each row gains little */
    stbi_write_png_to_func(collect, out, (int)page->width, (int)page->height, 3, page->pixels, 0);
}
