/* A GIF's first frame. giflib refuses stray bytes between blocks, so we walk those ourselves, and hand it the
 * frame alone. */
#include "image/raster.h"

#include <gif_lib.h>

enum { HEADER_SIZE = 13, DESCRIPTOR_SIZE = 9, HAS_PALETTE = 0x80, INTERLACED = 0x40 };
enum { EXTENSION = '!', FRAME = ',', TRAILER = ';', GRAPHIC_CONTROL = 0xf9 };
enum { BEST_LZW_RATIO = 2731 }; /* 4096 pixels from 12 bits */

typedef struct gif_frame {
    const uint8_t *descriptor; /* left, top, width, height, flags */
    byte_span palette, codes;
    bool has_transparent;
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
    if (label[0] == GRAPHIC_CONTROL && label[1] >= 4 && (label[2] & 1)) {
        frame->has_transparent = true;
        frame->transparent = label[5];
    }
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

/* `UserData` is two spans, which are read one after the other. */
static int read_parts(GifFileType *gif, GifByteType *to, int size) {
    byte_span *parts = gif->UserData;
    const uint8_t *from = take_bytes(&parts[!parts->size], (size_t)size);
    return from ? (memcpy(to, from, (size_t)size), size) : 0;
}

/* An interlaced frame has every eighth row, then those halfway between, and so on. */
static bool read_indices(GifFileType *gif, uint8_t *indices) {
    const int width = gif->Image.Width;
    for (int gap = gif->Image.Interlace ? 8 : 1, first = 0; gap; first = gap /= 2)
        for (int y = first; y < gif->Image.Height; y += first ? 2 * gap : gap)
            if (DGifGetLine(gif, indices + (size_t)y * (size_t)width, width) != GIF_OK)
                return false;
    return true;
}

static mmt_status decode(const gif_frame *frame, uint8_t *indices, mmt_error *error) {
    uint8_t head[HEADER_SIZE + DESCRIPTOR_SIZE] = "GIF89a";
    memcpy(head + HEADER_SIZE, frame->descriptor, DESCRIPTOR_SIZE);
    head[sizeof head - 1] &= INTERLACED;
    byte_span parts[] = {{head, sizeof head}, frame->codes};
    int cause = 0;
    GifFileType *gif = DGifOpen(parts, read_parts, &cause);
    if (!gif)
        return FAIL_MEMORY(error);
    const bool done = DGifGetImageHeader(gif) == GIF_OK && read_indices(gif, indices);
    DGifCloseFile(gif, &cause);
    return done ? MMT_OK : FAIL_DAMAGED(error, "GIF", "its pixels are cut short, or can't be decoded");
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

    budget_claim(&opened->share, width * height);
    uint8_t *indices = arena_alloc(scratch, width, height);
    rgbx *palette = ARENA_NEW(scratch, rgbx, PALETTE_SIZE);
    if (!indices || !palette)
        return FAIL_MEMORY(error);
    TRY(decode(&frame, indices, error));
    for (unsigned index = 0; index < PALETTE_SIZE; index++)
        palette[index] = colour_of(frame.palette, index) |
                         (frame.has_transparent && index == frame.transparent ? 0 : OPAQUE);
    const raster pixels = {indices,
                           (ptrdiff_t)width,
                           width,
                           height,
                           8,
                           palette,
                           .left = read_little(frame.descriptor, 2),
                           .top = read_little(frame.descriptor + 2, 2),
                           .surround = palette[frame.transparent],
                           .alpha = frame.has_transparent};
    opened->width = read_little(header + 6, 2);
    opened->height = read_little(header + 8, 2);
    return raster_open(&pixels, scratch, opened, error);
}
