/* A picture file of any format, through the resize. Seeds: tests/data/image. */
#include "image/decoders/orientation.h"
#include "image/image.h"
#include "image/picture.h"

#include <stdlib.h>
#include <webp/decode.h>
#include <zlib.h>

/* Otherwise nearly every change to a PNG would end at a checksum. */
static void mend_png_checksums(uint8_t *data, size_t size) {
    for (size_t at = 8, length; at + 12 <= size; at += length + 12) {
        length = read_big(data + at, 4);
        if (length > size - at - 12)
            return;
        const uint32_t checksum = __builtin_bswap32((uint32_t)crc32_z(0, data + at + 4, length + 4));
        memcpy(data + at + 8 + length, &checksum, sizeof checksum);
    }
}

/* A few bytes of some formats can be a true picture of 268 megapixels, which is only slow. */
static bool is_vast(const uint8_t *data, size_t size) {
    int width = 0, height = 0;
    if (size >= 26 && data[0] == 'B' && read_little(data + 14, 4) >= 40)
        return (size_t)read_little(data + 18, 4) * (size_t)llabs((int32_t)read_little(data + 22, 4)) >
               1 << 20;
    uint32_t across = 0, down = 0;
    if (tiff_find_tag((byte_span){data, size}, 256, &across) &&
        tiff_find_tag((byte_span){data, size}, 257, &down))
        return (size_t)across * down > 1 << 20;
    if (size >= 10 && data[0] == 'G')
        return (size_t)read_little(data + 6, 2) * read_little(data + 8, 2) > 1 << 20;
    return WebPGetInfo(data, size, &width, &height) && (int64_t)width * height > 1 << 20;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (is_vast(data, size))
        return 0;
    arena memory = {0};
    uint8_t *file = memcpy(arena_alloc(&memory, size, 1), data, size);
    if (size > 0 && file[0] == 0x89)
        mend_png_checksums(file, size);
    const mmt_image image = mmt_image_bytes(file, size);
    const image_recipe recipe = {.channels = size % 2 ? 1 : 3,
                                 .height = 2,
                                 .width = 4,
                                 .fit = (image_fit)(size % 3),
                                 .resize_height = 5,
                                 .resize_width = 3,
                                 .short_side = 20,
                                 .divisor = 2,
                                 .patch_size = 2,
                                 .filter = (image_filter)(size / 2 % 2),
                                 .rescale = 1,
                                 .std = {1, 1, 1},
                                 .exif = true,
                                 .background.rule = size / 4 % 3};
    pixels ready;
    mmt_error error = {0};
    if (image_prepare(&image, &recipe, NULL, &memory, &ready, &error) != MMT_OK && !error.message[0])
        abort();
    arena_free(&memory);
    return 0;
}
