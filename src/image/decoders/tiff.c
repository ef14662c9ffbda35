/* A TIFF's first page. libtiff decodes the samples, and they become colours here, as they do in Pillow. */
#include "base/magic.h"
#include "image/alpha.h"
#include "image/decoders/libtiff.h"
#include "image/decoders/orientation.h"
#include "image/raster.h"

enum {
    TAG_KIND_OF_PAGE = 254,
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS = 258,
    TAG_COMPRESSION = 259,
    TAG_COLOURS = 262,
    TAG_CAMERA = 271,
    TAG_ORIENTATION = 274,
    TAG_SAMPLES = 277,
    TAG_STRIP_HEIGHT = 278,
    TAG_PLANES = 284,
    TAG_PALETTE = 320,
    TAG_TILE_WIDTH = 322,
    TAG_TILE_HEIGHT = 323,
    TAG_INNER_PAGES = 330,
    TAG_EXTRA_SAMPLES = 338,
    TAG_NUMBERS = 339,
    TAG_DNG = 50706,
    TAG_JPEG_COLOURS = 65538
};
enum {
    WHITE_IS_0 = 0,
    BLACK_IS_0 = 1,
    RGB = 2,
    INDEXED = 3,
    CMYK = 5,
    YCBCR = 6,
    SENSOR = 32803,
    LINEAR_SENSOR = 34892
};
enum { JPEG = 7, SEPARATE_PLANES = 2, UNSIGNED = 1, PREMULTIPLIED = 1 };

typedef struct tiff_page {
    tiff_file file;
    size_t width, height, bits, samples, colours;
    uint8_t *data; /* the samples of each pixel together */
    size_t stride;
} tiff_page;

/* Their first page is a thumbnail, or the sensor's own values. */
static bool is_camera_raw(byte_span file) {
    uint32_t value = 0;
    if (has_bytes_at(file, 8, BYTES("CR\2")) || tiff_find_tag(file, TAG_DNG, &value))
        return true;
    if (tiff_find_tag(file, TAG_COLOURS, &value) && (value == SENSOR || value == LINEAR_SENSOR))
        return true;
    return tiff_find_tag(file, TAG_KIND_OF_PAGE, &value) && value & 1 &&
           (tiff_find_tag(file, TAG_INNER_PAGES, &value) || tiff_find_tag(file, TAG_CAMERA, &value));
}

static size_t short_field(const tiff_page *page, uint32_t tag) {
    uint16_t value = 0;
    page->file.call->get(page->file.handle, tag, &value);
    return value;
}

static size_t long_field(const tiff_page *page, uint32_t tag) {
    uint32_t value = 0;
    page->file.call->get(page->file.handle, tag, &value);
    return value;
}

/* A strip or a tile, of one plane or of all. */
typedef struct tiff_block {
    size_t left, top, width, height, plane, planes, stride;
    uint8_t *data;
} tiff_block;

static void place_block(const tiff_page *page, const tiff_block *block) {
    const size_t width = size_min(block->width, page->width - block->left), each = page->bits / 8;
    for (size_t y = 0; y < size_min(block->height, page->height - block->top); y++) {
        uint8_t *to =
            page->data + (block->top + y) * page->stride + block->left * page->samples * page->bits / 8;
        const uint8_t *from = block->data + y * block->stride;
        if (block->planes == 1)
            memcpy(to, from, divide_up(width * page->samples * page->bits, 8));
        else
            for (size_t i = 0; i < width * each; i++)
                to[(i / each * block->planes + block->plane) * each + i % each] = from[i];
    }
}

static mmt_status read_samples(tiff_page *page, budget_share *share, arena *scratch, mmt_error *error) {
    tiff_file *file = &page->file;
    const bool tiled = file->call->is_tiled(file->handle);
    tiff_block block = {.width = tiled ? long_field(page, TAG_TILE_WIDTH) : page->width,
                        .height = tiled ? long_field(page, TAG_TILE_HEIGHT)
                                        : size_min(long_field(page, TAG_STRIP_HEIGHT), page->height),
                        .planes = short_field(page, TAG_PLANES) == SEPARATE_PLANES ? page->samples : 1};
    block.stride = divide_up(block.width * page->samples / block.planes * page->bits, 8);
    page->stride = divide_up(page->width * page->samples * page->bits, 8);
    const bool in_place = !tiled && block.planes == 1;
    const size_t room = in_place ? 0 : size_mul(block.stride, block.height),
                 size = page->stride * page->height;
    if (!block.width || !block.height || (tiled && block.width % 8))
        return FAIL_DAMAGED(error, "TIFF", "its tiles are %zu wide and %zu high", block.width, block.height);
    if (size_max(size, room) > PICTURE_MAX_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "the TIFF picture decodes to %zu bytes; the limit is %d",
                    size_max(size, room), PICTURE_MAX_BYTES);
    budget_claim(share, size + room);
    if (!(page->data = arena_alloc(scratch, size, 1)) || !(block.data = arena_alloc(scratch, room, 1)))
        return FAIL_MEMORY(error);
    for (uint32_t index = 0; block.plane < block.planes; block.plane++)
        for (block.top = 0; block.top < page->height; block.top += block.height)
            for (block.left = 0; block.left < page->width; block.left += block.width) {
                const size_t rows = tiled ? block.height : size_min(block.height, page->height - block.top);
                const ptrdiff_t wanted = (ptrdiff_t)(rows * block.stride);
                uint8_t *to = in_place ? page->data + block.top * page->stride : block.data;
                if ((tiled ? file->call->read_tile : file->call->read_strip)(file->handle, index++, to,
                                                                             wanted) != wanted ||
                    *file->fault)
                    return tiff_fail(file, error);
                if (!in_place)
                    place_block(page, &block);
            }
    return MMT_OK;
}

/* Leaves the high bytes of the first `kept` samples of each pixel. */
static void keep_bytes(tiff_page *page, size_t kept) {
    const size_t each = page->bits / 8;
    if (each == 1 && kept == page->samples)
        return;
    for (size_t pixel = 0; pixel < page->width * page->height; pixel++)
        for (size_t c = 0; c < kept; c++)
            page->data[pixel * kept + c] = page->data[(pixel * page->samples + c + 1) * each - 1];
}

static const rgbx *make_palette(const tiff_page *page, size_t bits, arena *scratch) {
    rgbx *palette = arena_zeroed(scratch, PALETTE_SIZE, sizeof *palette);
    const uint16_t *red = NULL, *green = NULL, *blue = NULL;
    if (page->colours == INDEXED)
        page->file.call->get(page->file.handle, TAG_PALETTE, &red, &green, &blue);
    for (unsigned i = 0, last = (1U << bits) - 1; palette && i <= last; i++) {
        const unsigned grey = (page->colours == WHITE_IS_0 ? last - i : i) * 255 / last;
        palette[i] = red ? rgbx_of(red[i] >> 8, green[i] >> 8, blue[i] >> 8) : rgbx_of(grey, grey, grey);
    }
    return palette;
}

static mmt_status to_raster(tiff_page *page, size_t channels, arena *scratch, raster *pixels,
                            mmt_error *error) {
    const size_t count = page->width * page->height, bits = size_min(page->bits, 8);
    uint16_t extra_count = 0, *extras = NULL;
    page->file.call->get(page->file.handle, TAG_EXTRA_SAMPLES, &extra_count, &extras);
    const size_t extra = extra_count ? extras[0] : 0;
    pixels->alpha = (page->colours == RGB || page->colours == BLACK_IS_0) && page->samples > channels &&
                    (extra || !tiff_find_tag(page->file.bytes, TAG_EXTRA_SAMPLES, &(uint32_t){0}));
    channels += pixels->alpha;
    if (page->bits == 16 && page->samples == 1)
        TRY(narrow_greys((uint16_t *)page->data, count, error));
    else if (page->bits >= 8)
        keep_bytes(page, channels);
    if (page->colours == CMYK)
        cmyk_to_rgb(page->data, count, 255);
    if (pixels->alpha && extra == PREMULTIPLIED)
        alpha_divide(page->data, count, channels);
    pixels->bits = bits * channels;
    pixels->palette = channels == 1 ? make_palette(page, bits, scratch) : NULL;
    return channels == 1 && !pixels->palette ? FAIL_MEMORY(error) : MMT_OK;
}

/* Subsampled luma and chroma are left to libtiff. Asked for the file's own orientation, it turns nothing. */
static mmt_status read_ycbcr(tiff_page *page, picture *opened, arena *scratch, mmt_error *error) {
    budget_claim(&opened->share, 8 * page->width * page->height);
    uint32_t *colours = ARENA_NEW(scratch, uint32_t, page->width * page->height);
    if (!colours)
        return FAIL_MEMORY(error);
    page->data = (uint8_t *)colours;
    const int done =
        page->file.call->read_rgba(page->file.handle, (uint32_t)page->width, (uint32_t)page->height, colours,
                                   (int)opened->orientation, true);
    return done && !*page->file.fault ? MMT_OK : tiff_fail(&page->file, error);
}

static mmt_status read_page(tiff_page *page, picture *opened, arena *scratch, mmt_error *error) {
    page->width = long_field(page, TAG_WIDTH);
    page->height = long_field(page, TAG_HEIGHT);
    page->bits = short_field(page, TAG_BITS);
    page->samples = short_field(page, TAG_SAMPLES);
    page->colours = short_field(page, TAG_COLOURS);
    TRY(picture_check_size(page->width, page->height, error));
    const size_t orientation = short_field(page, TAG_ORIENTATION);
    opened->orientation = orientation >= 1 && orientation <= 8 ? (unsigned)orientation : 1;
    opened->always_turned = true;
    if (page->colours == YCBCR && short_field(page, TAG_COMPRESSION) == JPEG &&
        short_field(page, TAG_PLANES) != SEPARATE_PLANES &&
        page->file.call->set(page->file.handle, TAG_JPEG_COLOURS, 1))
        page->colours = RGB;

    const size_t channels = page->colours == CMYK                            ? 4
                            : page->colours == RGB || page->colours == YCBCR ? 3
                                                                             : 1;
    const bool packed = page->samples == 1 && (page->bits == 1 || page->bits == 2 || page->bits == 4);
    if (short_field(page, TAG_NUMBERS) != UNSIGNED ||
        !(packed || page->bits == 8 || (page->bits == 16 && page->colours != INDEXED)))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "this TIFF has %zu-bit%s samples; save it with unsigned integers of 8 or 16 bits",
                    page->bits,
                    short_field(page, TAG_NUMBERS) == UNSIGNED ? "" : " signed or floating-point");
    if (page->colours > YCBCR || page->colours == INDEXED + 1 || page->samples < channels)
        return FAIL(
            error, MMT_ERROR_UNSUPPORTED,
            "this TIFF has the colour space %zu and %zu samples a pixel; save it as grey, RGB or CMYK",
            page->colours, page->samples);

    raster pixels = {.width = page->width, .height = page->height, .bits = 32};
    if (page->colours == YCBCR) {
        TRY(read_ycbcr(page, opened, scratch, error));
    } else {
        TRY(read_samples(page, &opened->share, scratch, error));
        TRY(to_raster(page, channels, scratch, &pixels, error));
    }
    pixels.top_row = page->data;
    pixels.stride = (ptrdiff_t)divide_up(pixels.width * pixels.bits, 8);
    return raster_open(&pixels, scratch, opened, error);
}

mmt_status picture_open_tiff(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    if (is_camera_raw(file))
        return picture_refuse(CAMERA_RAW, error);
    tiff_page page;
    mmt_status status = tiff_open(file, &page.file, error);
    if (status == MMT_OK)
        status = read_page(&page, opened, scratch, error);
    tiff_close(&page.file);
    return status;
}
