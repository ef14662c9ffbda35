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
    PICTURE_BMP,
    PICTURE_HEIF,
    PICTURE_TIFF
} picture_format;

#define CAMERA_RAW "a camera RAW file"

enum { MAGIC_BYTES = 32 }; /* so many tell every picture */

/* *name is what to call the file in a message, or NULL if nothing is known of it. */
picture_format picture_format_of(byte_span start, const char **name);
