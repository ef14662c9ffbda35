#include "image/picture.h"

#define MAGIC(literal)                                                                                       \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }

static const struct format {
    const char *name;
    size_t offset;
    byte_span magic;
    picture_opener *open; /* NULL for those that we only name */
} formats[] = {
    {"JPEG", 0, MAGIC("\xff\xd8\xff"), picture_open_jpeg},
    {"PNG", 0, MAGIC("\x89PNG"), picture_open_png},
    {"WebP", 8, MAGIC("WEBP"), picture_open_webp},
    {"GIF", 0, MAGIC("GIF8"), picture_open_gif},
    {"BMP", 0, MAGIC("BM"), picture_open_bmp},
    {"AVIF", 4, MAGIC("ftypavi"), NULL},
    {"HEIC", 4, MAGIC("ftyphe"), NULL},
    {"HEIC or AVIF", 4, MAGIC("ftypmif1"), NULL},
    {"HEIC or AVIF", 4, MAGIC("ftypmsf1"), NULL},
    {"TIFF", 0, MAGIC("II*\0"), NULL},
    {"TIFF", 0, MAGIC("II+\0"), NULL},
    {"TIFF", 0, MAGIC("MM\0*"), NULL},
    {"JPEG XL", 0, MAGIC("\xff\x0a"), NULL},
    {"JPEG XL", 4, MAGIC("JXL "), NULL},
    {"JPEG 2000", 4, MAGIC("jP  "), NULL},
    {"PDF", 0, MAGIC("%PDF"), NULL},
    {"HTML, SVG or XML", 0, MAGIC("<"), NULL},
    {"a Git LFS pointer", 0, MAGIC("version https://git-lfs"), NULL},
};

static mmt_status refuse(const char *name, mmt_error *error) {
    return FAIL(error, MMT_ERROR_UNSUPPORTED, "this is %s; a picture must be JPEG, PNG, WebP, BMP or GIF",
                name);
}

mmt_status picture_open(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    *opened = (picture){.orientation = 1};
    if (file.size == 0)
        return FAIL(error, MMT_ERROR_FORMAT, "the picture file is empty");
    if (file.size > PICTURE_MAX_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "larger than the limit of %d bytes", PICTURE_MAX_BYTES);
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (has_bytes_at(file, format->offset, format->magic))
            return format->open ? format->open(file, scratch, opened, error) : refuse(format->name, error);
    if (file.size > 2 && file.data[0] == 'P' && file.data[1] >= '1' && file.data[1] <= '7')
        return refuse("PNM", error);
    return FAIL(error, MMT_ERROR_FORMAT,
                "not a picture: expected JPEG, PNG, WebP, BMP, GIF or a float32 .npy");
}

void picture_close(picture *opened) {
    if (opened->close)
        opened->close(opened->state);
}

mmt_status picture_check_size(size_t width, size_t height, mmt_error *error) {
    if (width == 0 || height == 0)
        return FAIL(error, MMT_ERROR_INPUT, "the picture is empty: %zu wide and %zu high", width, height);
    if (width > PICTURE_MAX_SIDE || height > PICTURE_MAX_SIDE || width * height > PICTURE_MAX_PIXELS)
        return FAIL(error, MMT_ERROR_LIMIT,
                    "the picture is %zu wide and %zu high; the limit is %d a side and %d pixels in all",
                    width, height, PICTURE_MAX_SIDE, PICTURE_MAX_PIXELS);
    return MMT_OK;
}
