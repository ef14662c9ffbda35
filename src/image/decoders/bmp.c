/* An uncompressed BMP is a raster already, and is read where it lies. (stb's reader rounds 16-bit pixels
 * otherwise than Pillow, and misreads OS/2 palettes and the masks in 56-byte headers.) */
#include "image/raster.h"

enum { INFO_AT = 14, MASKS_AT = 54, OS2_INFO_SIZE = 12, LEAST_INFO_SIZE = 40 };
enum { UNCOMPRESSED = 0, RUNS_OF_BYTES = 1, RUNS_OF_NIBBLES = 2, BIT_FIELDS = 3 };

typedef struct bmp_header {
    size_t width, height, bits, compression;
    bool top_down;
    size_t palette_at, entry_size, colours, pixels_at;
} bmp_header;

static mmt_status read_header(byte_span file, bmp_header *header, mmt_error *error) {
    if (file.size < INFO_AT + OS2_INFO_SIZE)
        return FAIL_CUT_SHORT(error, "BMP");
    const uint8_t *info = file.data + INFO_AT;
    const size_t info_size = read_little(info, 4);
    *header = (bmp_header){.palette_at = INFO_AT + info_size, .pixels_at = read_little(file.data + 10, 4)};
    if (info_size != OS2_INFO_SIZE && (info_size < LEAST_INFO_SIZE || info_size > 124))
        return FAIL_DAMAGED(error, "BMP", "a header of %zu bytes", info_size);
    if (header->palette_at > file.size)
        return FAIL_CUT_SHORT(error, "BMP");
    if (info_size == OS2_INFO_SIZE) {
        header->width = read_little(info + 4, 2);
        header->height = read_little(info + 6, 2);
        header->bits = read_little(info + 10, 2);
        header->entry_size = 3;
    } else {
        const uint32_t height = read_little(info + 8, 4);
        header->width = read_little(info + 4, 4);
        header->top_down = height > INT32_MAX;
        header->height = header->top_down ? 0U - height : height;
        header->bits = read_little(info + 14, 2);
        header->compression = read_little(info + 16, 4);
        header->colours = read_little(info + 32, 4);
        header->entry_size = 4;
    }
    return picture_check_size(header->width, header->height, error);
}

static mmt_status read_palette(byte_span file, bmp_header *header, arena *scratch, raster *pixels,
                               mmt_error *error) {
    const size_t colours = header->colours ? header->colours : (size_t)1 << header->bits;
    const size_t end = header->palette_at + colours * header->entry_size;
    if (end > file.size)
        return FAIL_CUT_SHORT(error, "BMP");
    if (header->pixels_at <= header->palette_at) /* some writers forget to count the palette */
        header->pixels_at = end;
    rgbx *palette = arena_zeroed(scratch, PALETTE_SIZE, sizeof *palette);
    if (!palette)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < size_min(colours, PALETTE_SIZE); i++)
        palette[i] = read_big(file.data + header->palette_at + i * header->entry_size, 3);
    pixels->palette = palette;
    return MMT_OK;
}

static mmt_status read_masks(byte_span file, const bmp_header *header, uint32_t masks[4], mmt_error *error) {
    if (header->compression == BIT_FIELDS && file.size < MASKS_AT + 12)
        return FAIL_CUT_SHORT(error, "BMP");
    for (size_t c = 0; c < 3; c++) {
        const uint32_t usual = header->bits == 16 ? 0x7c00U >> 5 * c : 0xff0000U >> 8 * c;
        const uint32_t given =
            header->compression == BIT_FIELDS ? read_little(file.data + MASKS_AT + 4 * c, 4) : 0;
        masks[c] = given ? given : usual;
        const uint32_t largest = masks[c] >> __builtin_ctz(masks[c]);
        if (largest > 255 || (largest & (largest + 1)) || (uint64_t)masks[c] >> header->bits)
            return FAIL(error, MMT_ERROR_UNSUPPORTED, "BMP with the colour mask %#x is not supported",
                        masks[c]);
    }
    const uint32_t alpha = header->compression == BIT_FIELDS && header->palette_at >= MASKS_AT + 16
                               ? read_little(file.data + MASKS_AT + 12, 4)
                               : 0;
    masks[3] = header->bits == 32 && (alpha == 0xff || alpha == OPAQUE) ? alpha : 0;
    return MMT_OK;
}

/* Puts uncompressed rows of 8 bits in the file's place. Pixels that the runs skip have index 0. */
static mmt_status expand_runs(byte_span *file, bmp_header *header, arena *scratch, mmt_error *error) {
    enum { END_OF_ROW, END_OF_PICTURE, SKIP };
    const size_t width = header->width, height = header->height, stride = round_up(width, 4),
                 bits = header->bits;
    uint8_t *rows = arena_zeroed(scratch, height, stride);
    if (!rows)
        return FAIL_MEMORY(error);
    byte_span rest = span_from(*file, size_min(header->pixels_at, file->size));
    for (size_t x = 0, y = 0; y + 1 != height || x < width;) {
        const uint8_t *code = take_bytes(&rest, 2);
        if (!code)
            return FAIL_CUT_SHORT(error, "BMP");
        if (!code[0] && code[1] == END_OF_PICTURE)
            break;
        const size_t count = code[0] ? code[0] : code[1] > SKIP ? code[1] : 0;
        const uint8_t *values =
            code[0] ? code + 1 : take_bytes(&rest, count ? round_up(divide_up(count * bits, 8), 2) : code[1]);
        if (!values)
            return FAIL_CUT_SHORT(error, "BMP");
        for (size_t i = 0; i < count && x + i < width && y < height; i++)
            rows[y * stride + x + i] =
                (uint8_t)((uint8_t)(values[code[0] ? 0 : i * bits / 8] << i * bits % 8) >> (8 - bits));
        x = count ? x + count : code[1] == SKIP ? x + values[0] : 0;
        y += count ? 0 : code[1] == SKIP ? values[1] : 1;
    }
    *file = (byte_span){rows, height * stride};
    header->pixels_at = 0;
    header->bits = 8;
    return MMT_OK;
}

mmt_status picture_open_bmp(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    bmp_header header;
    TRY(read_header(file, &header, error));
    const bool runs = (header.compression == RUNS_OF_BYTES && header.bits == 8) ||
                      (header.compression == RUNS_OF_NIBBLES && header.bits == 4);
    if (header.compression != UNCOMPRESSED && header.compression != BIT_FIELDS && !runs)
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "BMP with compression %zu is not supported; save it as PNG",
                    header.compression);
    raster pixels = {.width = header.width, .height = header.height, .bits = header.bits};
    if (header.bits == 1 || header.bits == 2 || header.bits == 4 || header.bits == 8)
        TRY(read_palette(file, &header, scratch, &pixels, error));
    else if (header.bits == 16 || header.bits == 24 || header.bits == 32)
        TRY(read_masks(file, &header, pixels.masks, error));
    else
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "BMP with %zu bits a pixel is not supported", header.bits);

    if (header.pixels_at < header.palette_at)
        return FAIL_DAMAGED(error, "BMP", "its pixels start inside its header");
    pixels.alpha = pixels.masks[3];
    if (runs) {
        budget_claim(&opened->share, round_up(header.width, 4) * header.height);
        TRY(expand_runs(&file, &header, scratch, error));
        pixels.bits = header.bits;
    }
    const size_t row_size = divide_up(header.width * header.bits, 8), stride = round_up(row_size, 4);
    const size_t last_row_at = header.pixels_at + (header.height - 1) * stride;
    if (last_row_at + row_size > file.size)
        return FAIL_CUT_SHORT(error, "BMP");
    pixels.top_row = file.data + (header.top_down ? header.pixels_at : last_row_at);
    pixels.stride = header.top_down ? (ptrdiff_t)stride : -(ptrdiff_t)stride;
    return raster_open(&pixels, scratch, opened, error);
}
