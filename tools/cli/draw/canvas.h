/* A small RGB picture to draw on, and its PNG file. */
#pragma once

#include "cli/common/buffer.h"

typedef struct colour {
    uint8_t rgb[3];
} colour;

typedef struct canvas {
    colour *pixels; /* [height, width] */
    size_t width, height;
} canvas;

enum { LETTER_HEIGHT = 20 };

/* Drawing is clipped to the canvas. */
void canvas_fill(canvas *page, size_t left, size_t top, size_t width, size_t height, colour paint);

/* The font has only ASCII: any other character is drawn as '?'. A long text is cut. */
size_t canvas_text_width(const char *text);
void canvas_text(canvas *page, size_t left, size_t top, const char *text, colour paint);

void put_png(buffer *out, const canvas *page);
