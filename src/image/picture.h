/* A picture of any format, as rows of RGB read from top to bottom in the order that they are stored. */
#pragma once

#include "base/budget.h"
#include "image/backdrop.h"
#include "image/decoders/bytes.h"
#include "kernels/resample/resample.h"

enum { PICTURE_MAX_SIDE = 65535, PICTURE_MAX_PIXELS = 1 << 28, PICTURE_MAX_BYTES = 1 << 30 };

typedef struct picture {
    size_t width, height;
    unsigned orientation; /* EXIF's 1 to 8 */
    bool always_turned;   /* the orientation is part of the format, and not just a note */
    backdrop background;  /* set before it is opened */
    budget_share share;   /* a decoder claims here what it needs for the whole picture */
    void *state;
    /* Fills the next `count` rows, at most RESAMPLE_BLOCK, of which the first is row `first`. A file is known
     * to be whole only when its last row has been read. */
    mmt_status (*read)(void *state, size_t first, size_t count, rgbx *const *rows, mmt_error *error);
    void *held;                /* what a decoder must free */
    void (*close)(void *held); /* may be NULL */
} picture;

/* Content decides the format. `opened` is zeroed but for its share and background. `file` and `scratch` must
 * outlive the picture, which is to be closed even if this fails. */
typedef mmt_status picture_opener(byte_span file, arena *scratch, picture *opened, mmt_error *error);
picture_opener picture_open, picture_open_jpeg, picture_open_png, picture_open_webp, picture_open_bmp,
    picture_open_gif, picture_open_heif, picture_open_tiff;

void picture_close(picture *opened);

/* Refuses an empty picture and one past the limits. */
mmt_status picture_check_size(size_t width, size_t height, mmt_error *error);

mmt_status picture_refuse(const char *name, mmt_error *error);

/* A download that was cut short may have its full size, with zeros for what is missing. */
size_t trailing_zeros(byte_span file);

#define FAIL_CUT_SHORT(error, format) FAIL(error, MMT_ERROR_FORMAT, "the " format " picture is cut short")
#define FAIL_DAMAGED(error, format, ...)                                                                     \
    FAIL(error, MMT_ERROR_FORMAT, "damaged " format " picture: " __VA_ARGS__)

static inline rgbx rgbx_of(unsigned red, unsigned green, unsigned blue) {
    return red | green << 8 | blue << 16;
}

#define OPAQUE 0xff000000u

/* 0 is red, and 3 is alpha where a picture has it. */
static inline uint8_t rgbx_channel(rgbx pixel, size_t channel) {
    return (uint8_t)(pixel >> 8 * channel);
}

/* Pillow's convert("L"). A grey stays as it is. */
static inline rgbx rgbx_luma(rgbx pixel) {
    return ((pixel & 255) * 19595 + (pixel >> 8 & 255) * 38470 + (pixel >> 16 & 255) * 7471 + 0x8000) >> 16;
}
