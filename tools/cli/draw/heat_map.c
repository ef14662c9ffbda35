#include "cli/draw/attention.h"
#include "cli/draw/canvas.h"

#include <math.h>

/* The image is scaled so that its longer side lies between SMALLEST and LARGEST, which is easy to see and
 * quick to write. */
enum { SMALLEST = 448, LARGEST = 1024, MOST_WORDS = 128, GAP = 6, CHIP_HEIGHT = LETTER_HEIGHT + GAP };

static float clamp(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
}

static float blend(float from, float to, float part) {
    return from + part * (to - from);
}

/* From 0 to 1, always growing lighter, so that it reads in grey and to colour-blind eyes. */
static colour heat_colour(float heat) {
    static const float stops[][3] = {
        {10, 10, 50}, {100, 20, 120}, {200, 50, 70}, {250, 150, 20}, {255, 245, 130}};
    const size_t last = COUNT_OF(stops) - 1;
    const float place = clamp(heat, 0, 1) * (float)last;
    const size_t below = size_min((size_t)place, last - 1);
    colour paint;
    for (size_t c = 0; c < 3; c++)
        paint.rgb[c] = (uint8_t)blend(stops[below][c], stops[below + 1][c], place - (float)below);
    return paint;
}

/* Bilinear between the patches' centres, at a point of the picture given from 0 to 1. Negative outside the
 * part that the model saw. */
static float heat_at(const mmt_layout *layout, const float *patches, float x, float y) {
    const float *window = layout->window;
    if (x < window[0] || y < window[1] || x > window[2] || y > window[3])
        return -1;
    const float columns = (float)layout->grid_width, rows = (float)layout->grid_height;
    x = clamp((x - window[0]) / (window[2] - window[0]) * columns - 0.5f, 0, columns - 1);
    y = clamp((y - window[1]) / (window[3] - window[1]) * rows - 0.5f, 0, rows - 1);
    const size_t left = (size_t)x, right = size_min(left + 1, layout->grid_width - 1), top = (size_t)y;
    const float *upper = patches + top * layout->grid_width;
    const float *lower = patches + size_min(top + 1, layout->grid_height - 1) * layout->grid_width;
    return blend(blend(upper[left], upper[right], x - (float)left),
                 blend(lower[left], lower[right], x - (float)left), y - (float)top);
}

/* The mean grey of the picture under pixel (x, y) of a copy of another size. */
static float grey_at(const mmt_image *picture, size_t x, size_t y, size_t width, size_t height) {
    const size_t left = x * picture->width / width,
                 right = size_max(left + 1, (x + 1) * picture->width / width);
    const size_t top = y * picture->height / height,
                 bottom = size_max(top + 1, (y + 1) * picture->height / height);
    size_t sum = 0;
    for (size_t row = top; row < bottom; row++) {
        const uint8_t *pixel = (const uint8_t *)picture->data + row * picture->stride + left * 3;
        for (size_t column = left; column < right; column++, pixel += 3)
            sum += 5U * pixel[0] + 9U * pixel[1] + 2U * pixel[2];
    }
    return (float)sum / (float)(16 * (right - left) * (bottom - top));
}

static float largest_of(const float *values, size_t count) {
    float largest = 1e-30f;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, values[i]);
    return largest;
}

/* The picture goes grey, so that every colour on the page is attention. */
static void draw_picture(canvas *page, size_t width, size_t height, const mmt_layout *layout,
                         const float *patches, const mmt_image *picture) {
    const float largest = largest_of(patches, layout->grid_height * layout->grid_width);
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) {
            const float grey = grey_at(picture, x, y, width, height);
            const float heat =
                heat_at(layout, patches, ((float)x + 0.5f) / (float)width, ((float)y + 0.5f) / (float)height);
            const colour paint = heat < 0 ? (colour){{0}} : heat_colour(heat / largest);
            for (size_t c = 0; c < 3; c++)
                page->pixels[y * page->width + x].rgb[c] =
                    (uint8_t)blend(grey, paint.rgb[c], heat < 0 ? 0.8f : 0.6f);
        }
}

/* The text's whole weight, then each word and its share of that on a chip of its colour, in lines from `top`
 * down. Returns where they end. */
static size_t draw_words(canvas *page, size_t top, const attention_map *map, const float *weights) {
    const size_t count = size_min(map->layout.id_count, MOST_WORDS);
    const float largest = largest_of(weights, count);
    double total = 1e-30;
    for (size_t i = 0; i < map->layout.id_count; i++)
        total += weights[i];
    const char *heading = LASTING_TEXT("The text gets %.3g%%. Of that:", total < 1e-8 ? 0 : 100 * total);
    if (count)
        canvas_text(page, GAP, top + GAP + GAP, heading, (colour){{0}});
    size_t left = GAP + canvas_text_width(heading) + GAP;
    for (size_t i = 0; i < count; i++) {
        const char *text = LASTING_TEXT("%.20s %.0f%%", map->words[i], 100 * weights[i] / total);
        const size_t width = canvas_text_width(text) + GAP + GAP;
        if (left > GAP && left + width + GAP > page->width) {
            left = GAP;
            top += CHIP_HEIGHT + GAP;
        }
        const float heat = weights[i] / largest;
        canvas_fill(page, left, top + GAP, width, CHIP_HEIGHT, heat_colour(heat));
        canvas_text(page, left + GAP, top + GAP + GAP, text,
                    heat > 0.6f ? (colour){{0}} : (colour){{255, 255, 255}});
        left += width + GAP;
    }
    return count ? top + GAP + CHIP_HEIGHT + GAP : top;
}

void put_heat_map(buffer *out, const attention_map *map, const float *focus, const mmt_image *picture) {
    const size_t longer = size_max(picture->width, picture->height);
    const size_t side = size_min(size_max(longer, SMALLEST), LARGEST);
    const size_t width = divide_up(picture->width * side, longer),
                 height = divide_up(picture->height * side, longer);
    const float *word_weights = focus + map->layout.first_id;

    canvas page = {NULL, map->layout.id_count ? size_max(width, SMALLEST) : width, 0};
    page.height = draw_words(&page, height, map, word_weights); /* with no height, this only measures */
    page.pixels = LASTING(colour, page.width * page.height);
    canvas_fill(&page, 0, 0, page.width, page.height, (colour){{255, 255, 255}});
    draw_picture(&page, width, height, &map->layout, focus + map->layout.first_patch, picture);
    draw_words(&page, height, map, word_weights);
    put_png(out, &page);
}
