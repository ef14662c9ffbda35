#include "image/decoders/png_chunks.h"

#include "image/decoders/orientation.h"

#include <zlib.h>

enum { MAX_TEXT = 1 << 20 };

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

mmt_status png_find_chunks(byte_span rest, png_chunks *chunks, mmt_error *error) {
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

mmt_status png_find_orientation(png_chunks *chunks, arena *scratch, unsigned *orientation, mmt_error *error) {
    if (!chunks->exif.data && chunks->hex_exif.content.data) {
        TRY(expand_text(&chunks->hex_exif, scratch, error));
        TRY(parse_hex_exif(chunks->hex_exif.content, scratch, &chunks->exif, error));
    }
    TRY(expand_text(&chunks->xmp, scratch, error));
    *orientation = orientation_find(chunks->exif, chunks->xmp.content);
    return MMT_OK;
}

bool png_take_data(byte_span *rest, byte_span *data) {
    for (png_chunk chunk; take_chunk(rest, &chunk) && !is_type(&chunk, "IEND");)
        if (is_type(&chunk, "IDAT")) {
            *data = chunk.content;
            return true;
        }
    return false;
}
