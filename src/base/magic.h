/* Tells a picture's format from its first bytes. */
#pragma once

#include "base/file.h"

typedef enum picture_format {
    PICTURE_NONE, /* not a picture at all */
    PICTURE_OTHER,
    PICTURE_JPEG,
    PICTURE_PNG,
    PICTURE_WEBP,
    PICTURE_GIF,
    PICTURE_BMP
} picture_format;

enum { MAGIC_BYTES = 32 }; /* so many are enough */

/* *name is what to call the file in a message, or NULL if nothing is known of it. */
picture_format picture_format_of(byte_span start, const char **name);
