/* Prepares pictures for test_pictures.py. Each line of standard input is a recipe, in the order of the sscanf
 * below, and a path. Each answer is a line "channels height width" and the floats, or a line "error: ...". */
#include "image/image.h"

#include <stdio.h>

static bool answer(const char *request) {
    image_recipe recipe = {.rescale = 1.0 / 255};
    int fit, filter, rounding, exif;
    char path[4096];
    if (sscanf(request, "%zu %zu %zu %d %zu %zu %zu %zu %zu %d %d %d %lf %lf %lf %lf %lf %lf %4095[^\n]",
               &recipe.channels, &recipe.height, &recipe.width, &fit, &recipe.resize_height,
               &recipe.resize_width, &recipe.short_side, &recipe.divisor, &recipe.patch_size, &filter,
               &rounding, &exif, &recipe.mean[0], &recipe.mean[1], &recipe.mean[2], &recipe.std[0],
               &recipe.std[1], &recipe.std[2], path) != 19)
        return false;
    recipe.fit = (image_fit)fit;
    recipe.filter = (image_filter)filter;
    recipe.rounding = (crop_rounding)rounding;
    recipe.exif = exif;

    const mmt_image image = mmt_image_file(path);
    arena memory = {0};
    pixels ready;
    mmt_error error;
    if (image_prepare(&image, &recipe, NULL, &memory, &ready, &error) == MMT_OK) {
        printf("%zu %zu %zu\n", ready.channels, ready.height, ready.width);
        fwrite(ready.values, sizeof(float), ready.channels * ready.height * ready.width, stdout);
    } else {
        printf("error: %s\n", error.message);
    }
    arena_free(&memory);
    return fflush(stdout) == 0;
}

int main(void) {
    for (char request[8192]; fgets(request, sizeof request, stdin);)
        if (!answer(request))
            return 1;
    return 0;
}
