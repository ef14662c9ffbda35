/* A GIF's first frame. stb overlooks a file that is cut short and paints hidden pixels otherwise than Pillow,
 * so we walk the blocks ourselves and hand it the frame alone, opaque, with a full palette. */
#include "image/decoders/stb.h"

enum { HEADER_SIZE = 13, DESCRIPTOR_SIZE = 9, HAS_PALETTE = 0x80, INTERLACED = 0x40 };
enum { EXTENSION = '!', FRAME = ',', TRAILER = ';', GRAPHIC_CONTROL = 0xf9 };
enum { BEST_LZW_RATIO = 2731 }; /* 4096 pixels from 12 bits */

typedef struct gif_frame {
    const uint8_t *descriptor; /* left, top, width, height, flags */
    byte_span palette, codes;
    uint8_t transparent; /* 0 if none is; either way this index surrounds the frame */
} gif_frame;

/* Each has its length before it, and an empty one ends them. */
static bool skip_sub_blocks(byte_span *rest) {
    for (const uint8_t *length; (length = take_bytes(rest, 1)) && take_bytes(rest, *length);)
        if (*length == 0)
            return true;
    return false;
}

static bool take_palette(byte_span *rest, uint8_t flags, byte_span *palette) {
    if (!(flags & HAS_PALETTE))
        return true;
    palette->size = (size_t)6 << (flags & 7);
    palette->data = take_bytes(rest, palette->size);
    return palette->data;
}

static bool take_extension(byte_span *rest, gif_frame *frame) {
    const uint8_t *label = take_bytes(rest, 1);
    if (!label || !skip_sub_blocks(rest))
        return false;
    if (label[0] == GRAPHIC_CONTROL && label[1] >= 4 && (label[2] & 1))
        frame->transparent = label[5];
    return true;
}

static bool take_frame(byte_span *rest, gif_frame *frame) {
    frame->descriptor = take_bytes(rest, DESCRIPTOR_SIZE);
    if (!frame->descriptor || !take_palette(rest, frame->descriptor[8], &frame->palette))
        return false;
    const uint8_t *code_size = take_bytes(rest, 1);
    if (!code_size || !skip_sub_blocks(rest))
        return false;
    frame->codes = span_between(code_size, rest->data);
    return true;
}

/* Walks the later frames too, so that a file cut inside one is refused. Stray bytes between blocks are passed
 * over and the trailer may be missing, as browsers and Pillow allow. */
static bool find_first_frame(byte_span rest, uint8_t screen_flags, gif_frame *first) {
    gif_frame later = {0};
    bool whole = take_palette(&rest, screen_flags, &first->palette);
    for (const uint8_t *kind; whole && (kind = take_bytes(&rest, 1)) && *kind != TRAILER;) {
        gif_frame *frame = first->descriptor ? &later : first;
        if (*kind == EXTENSION)
            whole = take_extension(&rest, frame);
        else if (*kind == FRAME)
            whole = take_frame(&rest, frame);
    }
    return whole && first->descriptor;
}

/* Missing entries are black, but with no palette, or one that counts up in greys, an index is a grey. */
static rgbx colour_of(byte_span palette, unsigned index) {
    if (index < palette.size / 3)
        return read_little(palette.data + 3 * index, 3);
    for (size_t i = 0; i < palette.size; i++)
        if (palette.data[i] != i / 3)
            return 0;
    return rgbx_of(index, index, index);
}

static mmt_status rebuild(const gif_frame *frame, arena *scratch, byte_span *plain, mmt_error *error) {
    const byte_span size = {frame->descriptor + 4, 4};
    uint8_t *start =
        arena_alloc(scratch, HEADER_SIZE + 3 * PALETTE_SIZE + 1 + DESCRIPTOR_SIZE + frame->codes.size, 1);
    if (!start)
        return FAIL_MEMORY(error);
    uint8_t *end = put_bytes(put_bytes(start, BYTES("GIF89a")), size);
    end = put_bytes(end, BYTES("\x87\0\0")); /* 256 colours, no background */
    for (unsigned index = 0; index < PALETTE_SIZE; index++) {
        const rgbx colour = colour_of(frame->palette, index);
        end = mempcpy(end, &colour, 3);
    }
    end = put_bytes(put_bytes(end, BYTES(",\0\0\0\0")), size);
    *end++ = frame->descriptor[8] & INTERLACED;
    end = put_bytes(end, frame->codes);
    *plain = span_between(start, end);
    return MMT_OK;
}

/* stb leaves transparent what the codes did not reach. It draws each row from left to right. */
static bool is_fully_drawn(const raster *pixels) {
    for (size_t y = 1; y <= pixels->height; y++)
        if (pixels->top_row[(ptrdiff_t)y * pixels->stride - 1] == 0)
            return false;
    return true;
}

mmt_status picture_open_gif(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    const uint8_t *header = take_bytes(&file, HEADER_SIZE);
    gif_frame frame = {0};
    if (!header || !find_first_frame(file, header[10], &frame))
        return FAIL_CUT_SHORT(error, "GIF");
    const size_t width = read_little(frame.descriptor + 4, 2), height = read_little(frame.descriptor + 6, 2);
    TRY(picture_check_size(width, height, error));
    if (width * height / BEST_LZW_RATIO > frame.codes.size)
        return FAIL_CUT_SHORT(error, "GIF");

    raster pixels = {.left = read_little(frame.descriptor, 2),
                     .top = read_little(frame.descriptor + 2, 2),
                     .surround = colour_of(frame.palette, frame.transparent)};
    budget_claim(&opened->share, 9 * width * height);
    byte_span plain;
    TRY(rebuild(&frame, scratch, &plain, error));
    TRY(stb_decode(plain, "GIF", SIZE_MAX, scratch, &pixels, error));
    if (!is_fully_drawn(&pixels))
        return FAIL_CUT_SHORT(error, "GIF");
    opened->width = read_little(header + 6, 2);
    opened->height = read_little(header + 8, 2);
    return raster_open(&pixels, scratch, opened, error);
}
