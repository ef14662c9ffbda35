/* mmt-bench-picture FILE...: for each, the median milliseconds from its bytes to 3x224x224 floats and, for a
 * JPEG, those of libjpeg-turbo's plain decode to RGB in a buffer that is used again. The two take turns. */
#include "base/file.h"
#include "image/image.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

enum { LEAST_TURNS = 5, MOST_TURNS = 501, BUDGET_MS = 1500 };

static const image_recipe recipe = {.channels = 3,
                                    .height = 224,
                                    .width = 224,
                                    .resize_height = 224,
                                    .resize_width = 224,
                                    .rescale = 1.0 / 255,
                                    .std = {1, 1, 1},
                                    .exif = true};

static double now_ms(void) {
    return 1e3 * seconds_now();
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

/* Only for a file that image_prepare has accepted: libjpeg's own error handler exits. */
static bool decode_jpeg(byte_span file, arena *memory) {
    struct jpeg_error_mgr handlers;
    struct jpeg_decompress_struct codec = {.err = jpeg_std_error(&handlers)};
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, file.data, (unsigned long)file.size);
    jpeg_read_header(&codec, TRUE);
    jpeg_start_decompress(&codec);
    const size_t stride = codec.output_width * (size_t)codec.output_components;
    uint8_t *samples = arena_alloc(memory, codec.output_height, stride);
    JSAMPROW *rows = ARENA_NEW(memory, JSAMPROW, codec.output_height);
    if (samples && rows) {
        for (size_t y = 0; y < codec.output_height; y++)
            rows[y] = samples + y * stride;
        while (codec.output_scanline < codec.output_height)
            jpeg_read_scanlines(&codec, rows + codec.output_scanline,
                                codec.output_height - codec.output_scanline);
        jpeg_finish_decompress(&codec);
    }
    jpeg_destroy_decompress(&codec);
    return samples && rows;
}

static mmt_status time_file(const char *path, arena *input, arena *output, mmt_error *error) {
    byte_span file;
    TRY(file_read(path, SIZE_MAX, input, &file, error));
    const mmt_image image = mmt_image_bytes(file.data, file.size);
    const bool is_jpeg = file.data[0] == 0xff;
    double prepare[MOST_TURNS], decode[MOST_TURNS];
    size_t turns = 0;
    for (const double end = now_ms() + BUDGET_MS;
         turns < LEAST_TURNS || (turns < MOST_TURNS && now_ms() < end); turns++) {
        pixels ready;
        arena_reset(output, 0);
        const double start = now_ms();
        TRY(error_at(error, image_prepare(&image, &recipe, NULL, output, &ready, error), path));
        const double middle = now_ms();
        if (is_jpeg && !decode_jpeg(file, output))
            return FAIL_MEMORY(error);
        prepare[turns] = middle - start;
        decode[turns] = now_ms() - middle;
    }
    json_t *line = json_pack("{s:s, s:f, s:o*}", "file", path, "prepare_ms", median(prepare, turns),
                             "decode_ms", is_jpeg ? json_real(median(decode, turns)) : NULL);
    const bool written = json_dumpf(line, stdout, JSON_REAL_PRECISION(5)) == 0 && puts("") >= 0;
    json_decref(line);
    return written ? MMT_OK : FAIL(error, MMT_ERROR_FILE, "%s: can't write its result as JSON", path);
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-') {
        fputs("usage: mmt-bench-picture PICTURE...\n", stderr);
        return 2;
    }
    for (int i = 1; i < argc; i++) {
        arena input = {0}, output = {0};
        mmt_error error;
        const mmt_status status = time_file(argv[i], &input, &output, &error);
        arena_free(&input);
        arena_free(&output);
        if (status != MMT_OK) {
            fprintf(stderr, "mmt-bench-picture: %s\n", error.message);
            return 1;
        }
    }
    return 0;
}
