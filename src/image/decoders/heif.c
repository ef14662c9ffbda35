/* HEIC and AVIF through libheif, which is opened when first needed. It gives the primary picture, already
 * cropped and turned as the container says. */
#include "base/library.h"
#include "image/alpha.h"
#include "image/decoders/orientation.h"
#include "image/raster.h"

/* What we use of libheif's interface, which is the same in every libheif.so.1. */
enum {
    UNSUPPORTED_FEATURE = 4,
    NO_MEMORY = 6,
    NO_PLUGIN = 11,
    END_OF_DATA = 100,
    PAST_LIMIT = 1000,
    NO_CODEC = 3000
};
enum { SPACE_RGB = 1, CHROMA_RGB = 10, CHROMA_RGBA = 11, INTERLEAVED = 10 };

typedef struct heif_result {
    int code, detail;
    const char *message;
} heif_result;

typedef struct heif_options {
    uint8_t version, ignore_transformations;
    void *progress[4];
    uint8_t convert_hdr_to_8bit;
} heif_options;

static struct {
    heif_result (*init)(void *parameters);
    const char *(*version)(void);
    uint32_t (*version_number)(void);
    void *(*new_context)(void);
    void (*free_context)(void *context);
    void (*set_threads)(void *context, int threads);
    heif_result (*read)(void *context, const void *bytes, size_t size, const void *options);
    heif_result (*primary)(void *context, void **handle);
    void (*free_handle)(const void *handle);
    int (*width)(const void *handle), (*height)(const void *handle);
    int (*has_alpha)(const void *handle), (*is_premultiplied)(const void *handle);
    int (*list_metadata)(const void *handle, const char *type, uint32_t *ids, int count);
    size_t (*metadata_size)(const void *handle, uint32_t id);
    heif_result (*metadata)(const void *handle, uint32_t id, void *out);
    heif_options *(*new_options)(void);
    void (*free_options)(heif_options *options);
    heif_result (*decode)(const void *handle, void **image, int space, int chroma,
                          const heif_options *options);
    int (*plane_width)(const void *image, int channel), (*plane_height)(const void *image, int channel);
    int (*plane_bits)(const void *image, int channel);
    uint8_t *(*plane)(void *image, int channel, int *stride);
    void (*free_image)(const void *image);
} heif;

/* This loads the codecs, where they are plugins. libheif counts such calls, so a host may make its own. */
static void start_library(void) {
    heif.init(NULL);
}

static library libheif = {
    LIBRARY_NAMES("libheif.so.1", "libheif.1.dylib /opt/homebrew/lib/libheif.1.dylib",
                  "heif.dll libheif.dll"),
    "heif_init heif_get_version heif_get_version_number heif_context_alloc heif_context_free "
    "heif_context_set_max_decoding_threads heif_context_read_from_memory_without_copy "
    "heif_context_get_primary_image_handle heif_image_handle_release heif_image_handle_get_width "
    "heif_image_handle_get_height heif_image_handle_has_alpha_channel "
    "heif_image_handle_is_premultiplied_alpha "
    "heif_image_handle_get_list_of_metadata_block_IDs heif_image_handle_get_metadata_size "
    "heif_image_handle_get_metadata heif_decoding_options_alloc heif_decoding_options_free heif_decode_image "
    "heif_image_get_width heif_image_get_height heif_image_get_bits_per_pixel heif_image_get_plane "
    "heif_image_release",
    &heif, .prepare = start_library};

typedef struct heif_reader {
    void *context, *handle, *image;
    byte_span file;
} heif_reader;

static mmt_status check(const heif_reader *reader, heif_result result, mmt_error *error) {
    enum { READS_GAIN_MAPS = 1 << 24 | 18 << 16, BRANDS_WITHIN = 64 };
    if (!result.code)
        return MMT_OK;
    if (result.detail == PAST_LIMIT)
        return FAIL(error, MMT_ERROR_LIMIT, "the picture is past a limit of libheif: %s", result.message);
    if (result.code == NO_MEMORY)
        return FAIL_MEMORY(error);
    if (result.detail == END_OF_DATA)
        return FAIL_CUT_SHORT(error, "HEIC or AVIF");
    if (result.detail == NO_CODEC || result.code == NO_PLUGIN)
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "libheif has no decoder for this picture; install libheif-plugin-libde265 for HEIC, or "
                    "libheif-plugin-dav1d for AVIF (%s)",
                    result.message);
    if (heif.version_number() < READS_GAIN_MAPS &&
        span_contains((byte_span){reader->file.data, size_min(reader->file.size, BRANDS_WITHIN)}, "tmap"))
        return FAIL(
            error, MMT_ERROR_UNSUPPORTED,
            "photos with a gain map, as from iOS 18 on, need libheif 1.18 or later, and this is %s (%s)",
            heif.version(), result.message);
    if (result.code == UNSUPPORTED_FEATURE)
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "libheif %s does not read this picture: %s", heif.version(),
                    result.message);
    return FAIL_DAMAGED(error, "HEIC or AVIF", "libheif %s says: %s", heif.version(), result.message);
}

/* Whether the `meta` box has a property that turns or mirrors. Each is a box of 9 bytes. */
static bool container_turns(byte_span rest) {
    while (rest.size >= 8 && !has_bytes_at(rest, 4, BYTES("meta")))
        if (!take_bytes(&rest, size_max(8, read_big(rest.data, 4))))
            return false;
    rest.size = rest.size < 8 ? 0 : size_min(rest.size, read_big(rest.data, 4));
    return span_contains(rest, "\tirot") || span_contains(rest, "\timir");
}

/* EXIF repeats the container's orientation, so it counts only where the container has none. */
static mmt_status find_orientation(const heif_reader *reader, arena *scratch, unsigned *orientation,
                                   mmt_error *error) {
    uint32_t id;
    if (container_turns(reader->file) || heif.list_metadata(reader->handle, "Exif", &id, 1) < 1)
        return MMT_OK;
    const size_t size = heif.metadata_size(reader->handle, id);
    uint8_t *bytes = arena_alloc(scratch, size, 1);
    if (!bytes)
        return FAIL_MEMORY(error);
    byte_span exif = {bytes, size}; /* it starts with the offset of its TIFF header */
    if (!heif.metadata(reader->handle, id, bytes).code && take_bytes(&exif, 4) &&
        take_bytes(&exif, read_big(bytes, 4)))
        *orientation = orientation_find(exif, (byte_span){0});
    return MMT_OK;
}

static mmt_status decode(heif_reader *reader, raster *pixels, mmt_error *error) {
    heif_options *options = heif.new_options();
    if (!options)
        return FAIL_MEMORY(error);
    options->convert_hdr_to_8bit = true;
    pixels->alpha = heif.has_alpha(reader->handle);
    const heif_result result = heif.decode(reader->handle, &reader->image, SPACE_RGB,
                                           pixels->alpha ? CHROMA_RGBA : CHROMA_RGB, options);
    heif.free_options(options);
    TRY(check(reader, result, error));
    int stride = 0;
    uint8_t *plane = heif.plane(reader->image, INTERLEAVED, &stride);
    pixels->bits = pixels->alpha ? 32 : 24;
    if (!plane || (size_t)heif.plane_bits(reader->image, INTERLEAVED) != pixels->bits)
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "libheif %s gives no 8-bit colours for this picture",
                    heif.version());
    pixels->top_row = plane;
    pixels->stride = stride;
    pixels->width = (size_t)heif.plane_width(reader->image, INTERLEAVED);
    pixels->height = (size_t)heif.plane_height(reader->image, INTERLEAVED);
    for (size_t y = 0; y < pixels->height && pixels->alpha && heif.is_premultiplied(reader->handle); y++)
        alpha_divide(plane + (ptrdiff_t)y * stride, pixels->width, 4);
    return MMT_OK;
}

static void close_reader(void *state) {
    const heif_reader *reader = state;
    if (reader->image)
        heif.free_image(reader->image);
    if (reader->handle)
        heif.free_handle(reader->handle);
    heif.free_context(reader->context);
}

mmt_status picture_open_heif(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    enum { BYTES_A_PIXEL = 10, USUAL_PADDING = 256 };
    if (!library_open(&libheif))
        return FAIL(
            error, MMT_ERROR_UNSUPPORTED,
            "HEIC and AVIF pictures need libheif 1.13 or later; install the package libheif1 (or libheif)");
    if (trailing_zeros(file) > size_max(USUAL_PADDING, file.size / 16)) /* the codecs would make up pixels */
        return FAIL_CUT_SHORT(error, "HEIC or AVIF");
    heif_reader *reader = arena_zeroed(scratch, 1, sizeof *reader);
    if (!reader || !(reader->context = heif.new_context()))
        return FAIL_MEMORY(error);
    reader->file = file;
    opened->held = reader;
    opened->close = close_reader;
    heif.set_threads(reader->context, 0); /* tiles are decoded on this one */
    TRY(check(reader, heif.read(reader->context, file.data, file.size, NULL), error));
    TRY(check(reader, heif.primary(reader->context, &reader->handle), error));
    const size_t width = (size_t)heif.width(reader->handle), height = (size_t)heif.height(reader->handle);
    TRY(picture_check_size(width, height, error));
    budget_claim(&opened->share, BYTES_A_PIXEL * width * height);
    TRY(find_orientation(reader, scratch, &opened->orientation, error));
    raster pixels = {0};
    TRY(decode(reader, &pixels, error));
    return raster_open(&pixels, scratch, opened, error);
}
