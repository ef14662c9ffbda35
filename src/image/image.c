#include "image/image.h"

#include "base/cpu.h"
#include "base/npy.h"
#include "image/raster.h"
#include "image/ready.h"
#include "image/resize.h"

#include <math.h>

/* A caller's image, opened: a picture to resize, or ready pixels. */
typedef struct source {
    arena scratch;
    picture picture;
    pixels ready;     /* its values are NULL for a picture */
    const char *name; /* for messages; set once the file is read, since those about reading have it already */
} source;

static mmt_status open_pixels(const mmt_image *image, source *opened, mmt_error *error) {
    if (image->channels < 1 || image->channels > 4)
        return FAIL(error, MMT_ERROR_ARGUMENT, "8-bit pixels have 1 to 4 channels, not %zu", image->channels);
    TRY(picture_check_size(image->width, image->height, error));
    if (image->stride < image->width * image->channels ||
        size_mul(image->stride, image->height) > PTRDIFF_MAX)
        return FAIL(error, MMT_ERROR_ARGUMENT, "a stride of %zu does not suit rows of %zu bytes",
                    image->stride, image->width * image->channels);
    const raster rows = {.top_row = image->data,
                         .stride = (ptrdiff_t)image->stride,
                         .width = image->width,
                         .height = image->height,
                         .bits = 8 * image->channels,
                         .alpha = image->channels % 2 == 0};
    opened->picture.orientation = 1;
    return raster_open(&rows, &opened->scratch, &opened->picture, error);
}

static mmt_status read_file(const char *path, source *opened, byte_span *content, mmt_error *error) {
    int descriptor;
    file_facts about;
    TRY(file_open_regular(path, &descriptor, &about, error));
    budget_claim(&opened->picture.share, about.size);
    const mmt_status status =
        file_read_open(descriptor, path, PICTURE_MAX_BYTES, &opened->scratch, content, error);
    system_close(descriptor);
    return status;
}

/* A .npy's values go to `memory`. */
static mmt_status open_source(const mmt_image *image, const image_recipe *recipe, arena *memory,
                              source *opened, mmt_error *error) {
    if (image->kind < MMT_IMAGE_FILE || image->kind > MMT_IMAGE_FLOATS)
        return FAIL(error, MMT_ERROR_ARGUMENT, "no picture: the mmt_image's kind is %d", (int)image->kind);
    if (!image->data && (image->kind != MMT_IMAGE_BYTES || image->size))
        return FAIL(error, MMT_ERROR_ARGUMENT, "the picture's data is NULL");
    opened->picture.background = recipe->background;
    if (image->kind == MMT_IMAGE_FLOATS)
        return ready_from_floats(image, recipe, &opened->ready, error);
    if (image->kind == MMT_IMAGE_PIXELS)
        return open_pixels(image, opened, error);

    byte_span file = {image->data, image->size};
    if (image->kind == MMT_IMAGE_FILE) {
        TRY(read_file(image->data, opened, &file, error));
        opened->name = image->data;
    }
    if (npy_recognise(file))
        return ready_from_npy(file, recipe, memory, &opened->ready, error);
    return picture_open(file, &opened->scratch, &opened->picture, error);
}

static mmt_status close_source(source *opened, mmt_status status, mmt_error *error) {
    picture_close(&opened->picture);
    arena_free(&opened->scratch);
    budget_release(&opened->picture.share);
    return error_at(error, status, opened->name);
}

/* With `whole`, the picture keeps its size and colours, and is only turned. */
static mmt_status resize_source(source *opened, const image_recipe *recipe, bool whole, geometry *plan,
                                rgbx_view *result, mmt_error *error) {
    picture *stored = &opened->picture;
    if (!recipe->exif && !stored->always_turned)
        stored->orientation = 1;
    const size_t width = picture_is_turned(stored) ? stored->height : stored->width;
    const size_t height = picture_is_turned(stored) ? stored->width : stored->height;
    *plan = whole ? (geometry){{width, width, 0, width}, {height, height, 0, height}}
                  : geometry_plan(recipe, width, height);
    if (!whole)
        TRY(check_patches(recipe, plan->y.cropped, plan->x.cropped, error));
    const resize_job job = {*plan, recipe->filter, !whole && recipe->channels == 1,
                            resample_choose(cpu_features())};
    return resize_picture(stored, &job, &opened->scratch, result, error);
}

/* Each byte's value, rounded at the steps where torchvision and transformers round. */
static mmt_status tabulate(const image_recipe *recipe, size_t channel, float levels[256], mmt_error *error) {
    const float mean = (float)recipe->mean[channel], std = (float)recipe->std[channel];
    for (int byte = 0; byte < 256; byte++)
        levels[byte] = ((float)(byte * recipe->rescale) - mean) / std;
    if (!isfinite(levels[0]) || !isfinite(levels[255]))
        return FAIL(error, MMT_ERROR_SETTING,
                    "the rescale factor, mean and std give pixels that are not finite");
    return MMT_OK;
}

/* Padding is black. */
static void fill_plane(rgbx_view view, const geometry *plan, size_t channel, const float levels[256],
                       float *restrict plane) {
    const size_t width = plan->x.cropped, height = plan->y.cropped;
    if (view.width < width || view.height < height)
        for (size_t i = 0; i < width * height; i++)
            plane[i] = levels[0];
    plane += extent_padding(&plan->y) * width + extent_padding(&plan->x);
    for (size_t y = 0; y < view.height; y++)
#pragma GCC unroll 4
        for (size_t x = 0; x < view.width; x++)
            plane[y * width + x] = levels[rgbx_channel(rgbx_at(&view, x, y), channel)];
}

static float share_of(const extent *axis, size_t pixels_in) {
    return (float)(((double)axis->offset + (double)pixels_in) / (double)axis->resized);
}

static mmt_status picture_to_floats(source *opened, const image_recipe *recipe, arena *memory,
                                    mmt_error *error) {
    geometry plan;
    rgbx_view view;
    TRY(resize_source(opened, recipe, false, &plan, &view, error));
    const size_t width = plan.x.cropped, height = plan.y.cropped, plane = size_mul(width, height);
    float *values = ARENA_NEW(memory, float, size_mul(recipe->channels, plane));
    if (!values)
        return FAIL_MEMORY(error);
    for (size_t channel = 0; channel < recipe->channels; channel++) {
        float levels[256];
        TRY(tabulate(recipe, channel, levels, error));
        fill_plane(view, &plan, channel, levels, values + channel * plane);
    }
    opened->ready = (pixels){
        values,
        recipe->channels,
        height,
        width,
        {share_of(&plan.x, 0), share_of(&plan.y, 0), share_of(&plan.x, width), share_of(&plan.y, height)}};
    return MMT_OK;
}

mmt_status image_prepare(const mmt_image *image, const image_recipe *recipe, budget *shared, arena *memory,
                         pixels *ready, mmt_error *error) {
    source opened = {.picture.share.from = shared};
    mmt_status status = open_source(image, recipe, memory, &opened, error);
    if (status == MMT_OK && !opened.ready.values)
        status = picture_to_floats(&opened, recipe, memory, error);
    *ready = opened.ready;
    return close_source(&opened, status, error);
}

static void floats_to_bytes(const pixels *ready, const image_recipe *recipe, uint8_t *out) {
    const size_t plane = ready->height * ready->width;
    for (size_t c = 0; c < 3; c++) {
        const size_t channel = c % ready->channels;
        for (size_t i = 0; i < plane; i++) {
            const double value =
                ready->values[channel * plane + i] * recipe->std[channel] + recipe->mean[channel];
            out[3 * i + c] = (uint8_t)fmin(fmax(value / recipe->rescale + 0.5, 0), 255);
        }
    }
}

static void view_to_bytes(rgbx_view view, uint8_t *out) {
    for (size_t y = 0; y < view.height; y++)
        for (size_t x = 0; x < view.width; x++, out += 3) {
            const rgbx pixel = rgbx_at(&view, x, y);
            memcpy(out, &pixel, 3);
        }
}

static mmt_status source_to_rgb(source *opened, const image_recipe *recipe, arena *memory, mmt_image *rgb,
                                mmt_error *error) {
    geometry plan;
    rgbx_view view = {.width = opened->ready.width, .height = opened->ready.height};
    if (!opened->ready.values)
        TRY(resize_source(opened, recipe, true, &plan, &view, error));
    uint8_t *bytes = arena_alloc(memory, view.width * view.height, 3);
    if (!bytes)
        return FAIL_MEMORY(error);
    if (opened->ready.values)
        floats_to_bytes(&opened->ready, recipe, bytes);
    else
        view_to_bytes(view, bytes);
    *rgb = mmt_image_pixels(bytes, view.width, view.height, 3, 3 * view.width);
    return MMT_OK;
}

mmt_status image_to_rgb(const mmt_image *image, const image_recipe *recipe, arena *memory, mmt_image *rgb,
                        mmt_error *error) {
    source opened = {0};
    mmt_status status = open_source(image, recipe, &opened.scratch, &opened, error);
    if (status == MMT_OK)
        status = source_to_rgb(&opened, recipe, memory, rgb, error);
    return close_source(&opened, status, error);
}
