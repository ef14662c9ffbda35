#include "image/raster.h"

#include "image/alpha.h"

typedef struct raster_reader {
    raster pixels;
    size_t picture_width;
    bool blends;
    rgbx background;
} raster_reader;

static void unpack_indices(const raster *pixels, const uint8_t *in, rgbx *restrict out) {
    const size_t bits = pixels->bits;
    if (bits == 8)
        for (size_t x = 0; x < pixels->width; x++)
            out[x] = pixels->palette[in[x]];
    else
        for (size_t x = 0, bit = 0; x < pixels->width; x++, bit += bits)
            out[x] = pixels->palette[(uint8_t)(in[bit / 8] << bit % 8) >> (8 - bits)];
}

void unpack_greys(const uint8_t *greys, size_t width, rgbx *restrict out) {
    uint8_t *bytes = (uint8_t *)out;
    for (size_t x = 0; x < width; x++)
        for (size_t c = 0; c < sizeof *out; c++)
            bytes[x * sizeof *out + c] = greys[x];
}

/* The fourth byte of each load belongs to the next pixel, which the last one lacks. */
static void unpack_triples(const uint8_t *in, size_t width, rgbx *restrict out) {
#pragma GCC unroll 8
    for (size_t x = 0; x < width - 1; x++)
        memcpy(out + x, in + 3 * x, sizeof *out);
    out[width - 1] = read_little(in + 3 * (width - 1), 3);
}

/* Fields of fewer than 8 bits are stretched to 0-255, rounding down. */
static void gather_fields(const uint32_t masks[4], size_t width, rgbx *restrict row) {
    uint32_t shift[3], largest[3], factor[3];
    for (size_t c = 0; c < 3; c++) {
        shift[c] = (uint32_t)__builtin_ctz(masks[c]);
        largest[c] = masks[c] >> shift[c];
        factor[c] = (uint32_t)divide_up(255 << 16, largest[c]);
    }
    const int alpha_shift = masks[3] ? __builtin_ctz(masks[3]) : 0;
    if ((largest[0] & largest[1] & largest[2]) == 255)
        for (size_t x = 0; x < width; x++)
            row[x] = rgbx_of(row[x] >> shift[0] & 255, row[x] >> shift[1] & 255, row[x] >> shift[2] & 255) |
                     row[x] >> alpha_shift << 24;
    else
        for (size_t x = 0; x < width; x++)
            row[x] = rgbx_of((row[x] >> shift[0] & largest[0]) * factor[0] >> 16,
                             (row[x] >> shift[1] & largest[1]) * factor[1] >> 16,
                             (row[x] >> shift[2] & largest[2]) * factor[2] >> 16);
}

static void unpack_row(const raster *pixels, const uint8_t *in, rgbx *restrict out) {
    const size_t width = pixels->width;
    if (pixels->palette)
        unpack_indices(pixels, in, out);
    else if (pixels->bits == 32)
        memcpy(out, in, width * sizeof *out);
    else if (pixels->bits == 24)
        unpack_triples(in, width, out);
    else if (pixels->bits == 8)
        unpack_greys(in, width, out);
    else if (pixels->masks[0])
        for (size_t x = 0; x < width; x++)
            out[x] = read_little(in + 2 * x, 2);
    else
        for (size_t x = 0; x < width; x++)
            out[x] = rgbx_of(in[2 * x], in[2 * x], in[2 * x]) | (rgbx)in[2 * x + 1] << 24;
    if (pixels->masks[0])
        gather_fields(pixels->masks, width, out);
    for (size_t x = 0; x < width && pixels->keyed; x++)
        out[x] = (out[x] & ~OPAQUE) == pixels->key ? pixels->key : out[x] | OPAQUE;
}

/* A channel is K - round(ink * K / 255), where K is what the black ink leaves. No colour profile applies. */
void cmyk_to_rgb(uint8_t *inks, size_t count, uint8_t flip) {
    for (; count--; inks += 4)
        for (size_t c = 0; c < 3; c++) {
            const uint8_t left = inks[3] ^ flip;
            const uint16_t product = (uint16_t)((255 - (inks[c] ^ flip)) * left + 128);
            inks[c] = (uint8_t)(left - ((uint16_t)(product + (product >> 8)) >> 8));
        }
}

mmt_status narrow_greys(uint16_t *greys, size_t count, mmt_error *error) {
    uint16_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = greys[i] > largest ? greys[i] : largest;
    if (largest > 255 && largest < 4096)
        return FAIL(
            error, MMT_ERROR_UNSUPPORTED,
            "this 16-bit grey picture has values only up to %u, so it may be a 12-bit one or a dark one; "
            "rescale it to 8 bits or to all 16, as with magick IN -evaluate multiply 16 OUT",
            (unsigned)largest);
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)greys)[i] = (uint8_t)(greys[i] >> (largest > 255 ? 8 : 0));
    return MMT_OK;
}

static mmt_status read_rows(void *state, size_t first, size_t count, rgbx *const *rows, mmt_error *error) {
    (void)error;
    const raster_reader reader = *(const raster_reader *)state;
    const raster *pixels = &reader.pixels;
    for (size_t i = 0; i < count; i++) {
        const size_t y = first + i - pixels->top; /* wraps above the raster */
        if (y >= pixels->height || pixels->width < reader.picture_width)
            for (size_t x = 0; x < reader.picture_width; x++)
                rows[i][x] = pixels->surround;
        if (y < pixels->height)
            unpack_row(pixels, pixels->top_row + (ptrdiff_t)y * pixels->stride, rows[i] + pixels->left);
        if (reader.blends)
            alpha_blend(rows[i], reader.picture_width, reader.background);
    }
    return MMT_OK;
}

static mmt_status choose_background(raster_reader *reader, const picture *opened, arena *scratch,
                                    mmt_error *error) {
    const backdrop *wanted = &opened->background;
    if (!(reader->pixels.alpha || reader->pixels.keyed) || wanted->rule == BACKDROP_NONE)
        return MMT_OK;
    reader->blends = wanted->rule == BACKDROP_COLOUR;
    reader->background = rgbx_of(wanted->colour[0], wanted->colour[1], wanted->colour[2]);
    if (reader->blends)
        return MMT_OK;
    rgbx *row = ARENA_NEW(scratch, rgbx, opened->width);
    if (!row)
        return FAIL_MEMORY(error);
    alpha_survey seen = {0};
    for (size_t y = 0; y < opened->height && !seen.colour_varies; y++) {
        TRY(read_rows(reader, y, 1, &row, error));
        seen.first = y ? seen.first : row[0];
        alpha_survey_row(&seen, row, opened->width);
    }
    reader->blends = seen.alpha_varies && !seen.colour_varies;
    reader->background = alpha_contrast(seen.first);
    return MMT_OK;
}

mmt_status raster_open(const raster *pixels, arena *scratch, picture *opened, mmt_error *error) {
    opened->width = size_max(opened->width, pixels->left + pixels->width);
    opened->height = size_max(opened->height, pixels->top + pixels->height);
    TRY(picture_check_size(opened->width, opened->height, error));
    raster_reader *reader = ARENA_NEW(scratch, raster_reader, 1);
    if (!reader)
        return FAIL_MEMORY(error);
    *reader = (raster_reader){*pixels, .picture_width = opened->width};
    opened->state = reader;
    opened->read = read_rows;
    return choose_background(reader, opened, scratch, error);
}
