/* PNG. stb checks no CRC, reads no metadata and trusts palette indices, so we walk the chunks ourselves and
 * hand it only the header and the inflated rows. */
#include "image/decoders/png_chunks.h"
#include "image/decoders/png_filters.h"
#include "image/decoders/stb.h"

#include <zlib.h>

typedef struct png_rows {
    size_t height;
    size_t size; /* bytes in a row, without its filter's number */
    size_t step; /* bytes in a pixel, rounded up */
    size_t room; /* bytes that hold all rows, interlaced or not */
} png_rows;

/* 0 for a depth that the colour type does not have. */
static size_t bits_per_pixel(size_t colour, size_t depth) {
    const bool packed = depth == 1 || depth == 2 || depth == 4;
    if (!(depth == 8 || (depth == 16 && colour != INDEXED) ||
          (packed && (colour == GREY || colour == INDEXED))))
        return 0;
    static const size_t samples[] = {[GREY] = 1, [RGB] = 3, [INDEXED] = 1, [GREY_ALPHA] = 2, [RGBA] = 4};
    return colour < COUNT_OF(samples) ? samples[colour] * depth : 0;
}

static mmt_status check_header(const png_chunks *chunks, png_rows *rows, mmt_error *error) {
    const uint8_t *header = chunks->header;
    const size_t bits = bits_per_pixel(header[COLOUR_AT], header[DEPTH_AT]);
    if (!bits)
        return FAIL_DAMAGED(error, "PNG", "no valid header");
    if (header[COLOUR_AT] == INDEXED && !chunks->palette.size)
        return FAIL_DAMAGED(error, "PNG", "no palette");
    const size_t width = read_big(header, 4), height = read_big(header + 4, 4);
    TRY(picture_check_size(width, height, error));
    const size_t size = divide_up(width * bits, 8) * height;
    if (size > PICTURE_MAX_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "the PNG picture decodes to %zu bytes; the limit is %d", size,
                    PICTURE_MAX_BYTES);
    *rows = (png_rows){height, size / height, divide_up(bits, 8), size + 4 * height + 4096};
    return size / BEST_DEFLATE_RATIO >= chunks->data_size ? FAIL_CUT_SHORT(error, "PNG") : MMT_OK;
}

/* *size is the room at `out`, and becomes the number of bytes written. Data after the last pixel is ignored.
 * If the chunks are `flawed`, a stream that stops before its end is taken for a file that was cut short. */
static mmt_status inflate_data(byte_span rest, bool flawed, uint8_t *out, size_t *size, mmt_error *error) {
    z_stream stream = {.next_out = out, .avail_out = (uInt)*size};
    int result = inflateInit(&stream);
    inflateValidate(&stream, false); /* the chunks' CRCs cover these bytes */
    for (byte_span data; result == Z_OK && stream.avail_out && png_take_data(&rest, &data);) {
        stream.next_in = (Bytef *)data.data;
        stream.avail_in = (uInt)data.size;
        result = data.size ? inflate(&stream, Z_NO_FLUSH) : Z_OK;
    }
    *size -= stream.avail_out;
    inflateEnd(&stream);
    if (result == Z_MEM_ERROR)
        return FAIL_MEMORY(error);
    return flawed && result != Z_STREAM_END && stream.avail_out ? FAIL_CUT_SHORT(error, "PNG") : MMT_OK;
}

static mmt_status read_rows(byte_span file, const png_chunks *chunks, png_rows rows, arena *scratch,
                            byte_span *inflated, mmt_error *error) {
    uint8_t *zeros = arena_alloc(scratch, rows.size + rows.room + 2 * UNFILTER_MARGIN, 1);
    if (!zeros)
        return FAIL_MEMORY(error);
    uint8_t *out = (uint8_t *)memset(zeros, 0, rows.size) + rows.size;
    const bool interlaced = chunks->header[INTERLACE_AT];
    *inflated = (byte_span){interlaced ? out + UNFILTER_MARGIN : out, rows.room};
    TRY(inflate_data(file, chunks->flawed, out + UNFILTER_MARGIN, &inflated->size, error));
    if (interlaced || (inflated->size >= (1 + rows.size) * rows.height &&
                       png_unfilter(out, rows.size, rows.height, rows.step)))
        return MMT_OK;
    return FAIL_DAMAGED(error, "PNG", "its pixels can't be decoded");
}

/* Indexed by the grey that stb makes of each index or grey. Missing entries are black. */
static const rgbx *read_palette(const png_chunks *chunks, arena *scratch) {
    rgbx *palette = arena_zeroed(scratch, PALETTE_SIZE, sizeof *palette);
    const size_t largest = ((size_t)1 << chunks->header[DEPTH_AT]) - 1;
    const byte_span clear = chunks->transparency;
    for (size_t i = 0; palette && i <= largest; i++) {
        const rgbx place = (rgbx)(i * 255 / largest);
        if (chunks->header[COLOUR_AT] == GREY)
            palette[place] = rgbx_of(place, place, place) | (read_big(clear.data, 2) == i ? 0 : OPAQUE);
        else
            palette[place] =
                (i < chunks->palette.size / 3 ? read_little(chunks->palette.data + 3 * i, 3) : 0) |
                (i < clear.size ? (rgbx)clear.data[i] << 24 : OPAQUE);
    }
    return palette;
}

/* Pillow follows a transparent colour only up to 8 bits. */
static mmt_status describe_colours(const png_chunks *chunks, arena *scratch, raster *pixels,
                                   mmt_error *error) {
    const size_t colour = chunks->header[COLOUR_AT],
                 clear = chunks->header[DEPTH_AT] <= 8 ? chunks->transparency.size : 0;
    const bool indexed = colour == INDEXED || (colour == GREY && clear >= 2);
    const uint8_t *key = chunks->transparency.data;
    pixels->alpha = colour == GREY_ALPHA || colour == RGBA || (indexed && clear);
    pixels->keyed = colour == RGB && clear >= 6;
    pixels->key = pixels->keyed ? rgbx_of(key[1], key[3], key[5]) : 0;
    pixels->palette = indexed ? read_palette(chunks, scratch) : NULL;
    return indexed && !pixels->palette ? FAIL_MEMORY(error) : MMT_OK;
}

mmt_status picture_open_png(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    if (!take_prefix(&file, BYTES(PNG_SIGNATURE)))
        return FAIL_DAMAGED(error, "PNG", "its signature is cut short, or was changed by a transfer as text");
    png_chunks chunks = {0};
    png_rows rows;
    TRY(png_find_chunks(file, &chunks, error));
    TRY(check_header(&chunks, &rows, error));
    TRY(png_find_orientation(&chunks, scratch, &opened->orientation, error));

    raster pixels = {0};
    TRY(describe_colours(&chunks, scratch, &pixels, error));
    budget_claim(&opened->share,
                 rows.room + 2 * size_max(rows.room, rows.height * read_big(chunks.header, 4)));
    byte_span inflated;
    TRY(read_rows(file, &chunks, rows, scratch, &inflated, error));
    TRY(stb_decode(chunks.header, inflated, scratch, &pixels, error));
    return raster_open(&pixels, scratch, opened, error);
}
