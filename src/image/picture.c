#include "image/picture.h"

#include "base/magic.h"

#define FORMATS "JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF"

mmt_status picture_refuse(const char *name, mmt_error *error) {
    return FAIL(error, MMT_ERROR_UNSUPPORTED, "this is %s; a picture must be " FORMATS, name);
}

mmt_status picture_open(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    opened->orientation = 1;
    if (file.size == 0)
        return FAIL(error, MMT_ERROR_FORMAT, "the picture file is empty");
    if (file.size > PICTURE_MAX_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "larger than the limit of %d bytes", PICTURE_MAX_BYTES);
    static picture_opener *const openers[] = {
        [PICTURE_JPEG] = picture_open_jpeg, [PICTURE_PNG] = picture_open_png,
        [PICTURE_WEBP] = picture_open_webp, [PICTURE_GIF] = picture_open_gif,
        [PICTURE_BMP] = picture_open_bmp,   [PICTURE_HEIF] = picture_open_heif,
        [PICTURE_TIFF] = picture_open_tiff};
    const char *name;
    picture_opener *open = openers[picture_format_of(file, &name)];
    if (name)
        return open ? open(file, scratch, opened, error) : picture_refuse(name, error);
    return FAIL(error, MMT_ERROR_FORMAT, "not a picture: expected " FORMATS ", or a float32 .npy");
}

void picture_close(picture *opened) {
    if (opened->close)
        opened->close(opened->held);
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

size_t trailing_zeros(byte_span file) {
    size_t count = 0;
    while (count < file.size && !file.data[file.size - 1 - count])
        count++;
    return count;
}
