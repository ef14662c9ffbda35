/* What the picture tests share. */
#pragma once

#include "image/image.h"
#include "support/support.h"

static inline const char *picture_path(const char *name) {
    return arena_printf(test_memory(), DATA_DIR "/image/%s", name);
}

static inline byte_span picture_file(const char *name) {
    return test_read(picture_path(name));
}

/* Values are the bytes themselves. */
static inline image_recipe stretch_to(size_t height, size_t width) {
    return (image_recipe){.channels = 3,
                          .height = height,
                          .width = width,
                          .resize_height = height,
                          .resize_width = width,
                          .rescale = 1,
                          .std = {1, 1, 1},
                          .exif = true};
}

static inline mmt_status prepare(mmt_image image, image_recipe recipe, pixels *ready, mmt_error *error) {
    return image_prepare(&image, &recipe, NULL, test_memory(), ready, error);
}
