/* PNG. stb checks no CRC, reads no metadata and trusts palette indices, so we walk the chunks ourselves and
 * hand it only the header and the compressed pixels. */
#include "image/decoders/orientation.h"
#include "image/decoders/stb.h"

#include <zlib.h>

#define SIGNATURE "\x89PNG\r\n\x1a\n"

enum { HEADER_SIZE = 13, DEPTH_AT = 8, COLOUR_AT = 9 };
enum { GREY = 0, RGB = 2, INDEXED = 3, GREY_ALPHA = 4, RGBA = 6 };
enum { BEST_DEFLATE_RATIO = 1032, MAX_TEXT = 1 << 20 };

typedef struct png_text {
    byte_span content;
    bool compressed;
} png_text;

typedef struct png_chunks {
    uint8_t header[HEADER_SIZE]; /* zeros if there is none */
    byte_span palette, transparency, exif;
    bool flawed; /* it has no end, or a bad checksum on a chunk that we don't use */
    png_text hex_exif, xmp;
    size_t data_size; /* of all IDAT chunks */
} png_chunks;

typedef struct png_chunk {
    byte_span type, content;
} png_chunk;

/* A chunk is a length, a type, the content and a CRC. */
static bool take_chunk(byte_span *rest, png_chunk *chunk) {
    const uint8_t *head = take_bytes(rest, 8);
    if (!head)
        return false;
    *chunk = (png_chunk){{head + 4, 4}, {head + 8, read_big(head, 4)}};
    return take_bytes(rest, chunk->content.size + 4);
}

static bool is_type(const png_chunk *chunk, const char *type) {
    return memcmp(chunk->type.data, type, 4) == 0;
}

static void skip_string(byte_span *rest) {
    take_bytes(rest, size_min(strnlen((const char *)rest->data, rest->size) + 1, rest->size));
}

/* Keeps the chunk's text if it has this keyword. */
static void note_text(const png_chunk *chunk, byte_span keyword, png_text *text) {
    byte_span rest = chunk->content;
    if (!take_prefix(&rest, keyword))
        return;
    if (is_type(chunk, "tEXt")) {
        *text = (png_text){rest, false};
    } else if (is_type(chunk, "zTXt") && take_bytes(&rest, 1)) {
        *text = (png_text){rest, true};
    } else if (is_type(chunk, "iTXt") && rest.size >= 2) {
        text->compressed = *take_bytes(&rest, 2);
        skip_string(&rest); /* the language */
        skip_string(&rest); /* the keyword in it */
        text->content = rest;
    }
}

#define HEX_EXIF BYTES("Raw profile type exif\0")
#define XMP BYTES("XML:com.adobe.xmp\0")

static bool is_used(const png_chunk *chunk) {
    const bool critical = chunk->type.data[0] >= 'A' && chunk->type.data[0] <= 'Z';
    return (critical && !is_type(chunk, "IEND")) || is_type(chunk, "tRNS") || is_type(chunk, "eXIf") ||
           has_bytes_at(chunk->content, 0, HEX_EXIF) || has_bytes_at(chunk->content, 0, XMP);
}

static mmt_status find_chunks(byte_span rest, png_chunks *chunks, mmt_error *error) {
    for (png_chunk chunk; take_chunk(&rest, &chunk);) {
        const byte_span content = chunk.content;
        if (crc32_z(0, chunk.type.data, 4 + content.size) != read_big(content.data + content.size, 4)) {
            if (is_used(&chunk))
                return FAIL_DAMAGED(error, "PNG", "bad checksum in chunk %.4s",
                                    (const char *)chunk.type.data);
            chunks->flawed = true;
        }
        if (is_type(&chunk, "IEND"))
            return MMT_OK;
        if (is_type(&chunk, "CgBI"))
            return FAIL(error, MMT_ERROR_UNSUPPORTED, "Apple's CgBI variant of PNG is not supported");
        if (is_type(&chunk, "IHDR") && content.size == HEADER_SIZE)
            put_bytes(chunks->header, content);
        else if (is_type(&chunk, "PLTE"))
            chunks->palette = content;
        else if (is_type(&chunk, "tRNS"))
            chunks->transparency = content;
        else if (is_type(&chunk, "eXIf"))
            chunks->exif = content;
        else if (is_type(&chunk, "IDAT"))
            chunks->data_size += content.size;
        note_text(&chunk, HEX_EXIF, &chunks->hex_exif);
        note_text(&chunk, XMP, &chunks->xmp);
    }
    chunks->flawed = true;
    return chunks->data_size ? MMT_OK : FAIL_CUT_SHORT(error, "PNG");
}

/* Text that is damaged or too long gives what came before the fault. */
static mmt_status expand_text(png_text *text, arena *scratch, mmt_error *error) {
    if (!text->compressed)
        return MMT_OK;
    uLongf size = (uLongf)size_min(MAX_TEXT, text->content.size * BEST_DEFLATE_RATIO);
    uint8_t *expanded = arena_alloc(scratch, size, 1);
    if (!expanded ||
        uncompress(expanded, &size, text->content.data, (uLong)text->content.size) == Z_MEM_ERROR)
        return FAIL_MEMORY(error);
    *text = (png_text){{expanded, size}, false};
    return MMT_OK;
}

/* ImageMagick's form of EXIF: three lines of heading, then lines of hexadecimal digits. */
static mmt_status parse_hex_exif(byte_span text, arena *scratch, byte_span *exif, mmt_error *error) {
    uint8_t *bytes = arena_zeroed(scratch, text.size / 2 + 1, 1);
    if (!bytes)
        return FAIL_MEMORY(error);
    size_t lines = 0, digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t letter = text.data[i];
        lines += letter == '\n';
        if (lines >= 3 && letter >= '0') {
            uint8_t *byte = &bytes[digits++ / 2];
            *byte = (uint8_t)(*byte << 4 | ((letter & 15) + (letter > '9' ? 9 : 0)));
        }
    }
    *exif = (byte_span){bytes, digits / 2};
    return MMT_OK;
}

static mmt_status find_orientation(png_chunks *chunks, arena *scratch, unsigned *orientation,
                                   mmt_error *error) {
    if (!chunks->exif.data && chunks->hex_exif.content.data) {
        TRY(expand_text(&chunks->hex_exif, scratch, error));
        TRY(parse_hex_exif(chunks->hex_exif.content, scratch, &chunks->exif, error));
    }
    TRY(expand_text(&chunks->xmp, scratch, error));
    *orientation = orientation_find(chunks->exif, chunks->xmp.content);
    return MMT_OK;
}

/* 0 for a depth that the colour type does not have. */
static size_t bits_per_pixel(size_t colour, size_t depth) {
    const bool packed = depth == 1 || depth == 2 || depth == 4;
    if (!(depth == 8 || (depth == 16 && colour != INDEXED) ||
          (packed && (colour == GREY || colour == INDEXED))))
        return 0;
    static const size_t samples[] = {[GREY] = 1, [RGB] = 3, [INDEXED] = 1, [GREY_ALPHA] = 2, [RGBA] = 4};
    return colour < COUNT_OF(samples) ? samples[colour] * depth : 0;
}

/* *largest_block is the most that stb needs at once for a picture of this size. */
static mmt_status check_header(const png_chunks *chunks, size_t *largest_block, mmt_error *error) {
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
    /* Each row has a filter byte, and stb doubles a buffer that interlacing makes too small. */
    *largest_block = size_max(2 * (size + 4 * height) + 4096, size_max(width * height, chunks->data_size));
    return size / BEST_DEFLATE_RATIO >= chunks->data_size ? FAIL_CUT_SHORT(error, "PNG") : MMT_OK;
}

/* The header, one IDAT and the end, with blank CRCs. Palette indices are declared to be greys. */
static mmt_status rebuild(byte_span rest, const png_chunks *chunks, arena *scratch, byte_span *plain,
                          mmt_error *error) {
    enum { FRAMING = 64 };
    uint8_t *start = arena_alloc(scratch, chunks->data_size + FRAMING, 1);
    if (!start)
        return FAIL_MEMORY(error);
    uint8_t *header = put_bytes(start, BYTES(SIGNATURE "\0\0\0\15IHDR"));
    uint8_t *end = put_bytes(copy_to_end(header, chunks->header, HEADER_SIZE), BYTES("\0\0\0\0"));
    if (header[COLOUR_AT] == INDEXED)
        header[COLOUR_AT] = GREY;
    for (int shift = 24; shift >= 0; shift -= 8)
        *end++ = (uint8_t)(chunks->data_size >> shift);
    end = put_bytes(end, BYTES("IDAT"));
    for (png_chunk chunk; take_chunk(&rest, &chunk) && !is_type(&chunk, "IEND");)
        if (is_type(&chunk, "IDAT"))
            end = put_bytes(end, chunk.content);
    end = put_bytes(end, BYTES("\0\0\0\0\0\0\0\0IEND\0\0\0\0"));
    *plain = span_between(start, end);
    return MMT_OK;
}

/* Where the chunks don't vouch for the pixels, their stream must: it has an end and a checksum of its own. */
static mmt_status check_stream(byte_span plain, size_t data_size, size_t room, arena *scratch,
                               mmt_error *error) {
    enum { DATA_AT = 41 };
    uLongf size = (uLongf)size_min(room, UINT32_MAX);
    uint8_t *expanded = arena_alloc(scratch, size, 1);
    const int result =
        expanded ? uncompress(expanded, &size, plain.data + DATA_AT, (uLong)data_size) : Z_MEM_ERROR;
    return result == Z_OK          ? MMT_OK
           : result == Z_MEM_ERROR ? FAIL_MEMORY(error)
                                   : FAIL_CUT_SHORT(error, "PNG");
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
    if (!take_prefix(&file, BYTES(SIGNATURE)))
        return FAIL_DAMAGED(error, "PNG", "its signature is cut short, or was changed by a transfer as text");
    png_chunks chunks = {0};
    size_t largest_block = 0;
    TRY(find_chunks(file, &chunks, error));
    TRY(check_header(&chunks, &largest_block, error));
    TRY(find_orientation(&chunks, scratch, &opened->orientation, error));

    raster pixels = {0};
    TRY(describe_colours(&chunks, scratch, &pixels, error));
    budget_claim(&opened->share, largest_block * (1 + chunks.flawed) + 2 * chunks.data_size);
    byte_span plain;
    TRY(rebuild(file, &chunks, scratch, &plain, error));
    if (chunks.flawed)
        TRY(check_stream(plain, chunks.data_size, largest_block, scratch, error));
    const bool deep_grey = chunks.header[COLOUR_AT] == GREY && chunks.header[DEPTH_AT] == 16;
    TRY(stb_decode(plain, deep_grey, largest_block, scratch, &pixels, error));
    return raster_open(&pixels, scratch, opened, error);
}
