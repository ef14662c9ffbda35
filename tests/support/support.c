#include "support/support.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static arena lasting;
static char scratch_folder[] = "/tmp/mmt-test-XXXXXX";

arena *test_memory(void) {
    return &lasting;
}

byte_span test_read(const char *path) {
    mmt_error error;
    byte_span content = {0};
    assert_ok(file_read(path, SIZE_MAX / 4, &lasting, &content, &error));
    return content;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
    (void)about, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name) {
    if (!file_is_folder(scratch_folder)) {
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    char *path = arena_printf(&lasting, "%s/%s", scratch_folder, name);
    for (char *slash = path + sizeof scratch_folder; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

const char *test_write(const char *name, const void *content, size_t size) {
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *test_write_text(const char *name, const char *text) {
    return test_write(name, text, strlen(text));
}

uint32_t test_random(void) {
    static unsigned short state[3] = {1, 2, 3};
    return (uint32_t)jrand48(state);
}

float *test_random_floats(size_t count, float spread) {
    float *values = ARENA_NEW(&lasting, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = spread * ((float)test_random() * 0x1p-31f - 1);
    return values;
}

double relative_error(const float *actual, const double *expected, size_t count) {
    double difference = 0, norm = 0;
    for (size_t i = 0; i < count; i++) {
        difference += (actual[i] - expected[i]) * (actual[i] - expected[i]);
        norm += expected[i] * expected[i];
    }
    return difference == 0 ? 0 : sqrt(difference / norm);
}

void check_status(mmt_status actual, const mmt_error *error, mmt_status expected, const char *words,
                  const char *file, int line) {
    if (actual == expected && (actual == MMT_OK || strstr(error->message, words)))
        return;
    print_error("expected status %d \"%s\", got %d \"%s\"\n", expected, words, actual,
                actual == MMT_OK ? "" : error->message);
    _fail(file, line);
}

void check_below(double value, double bound, const char *file, int line) {
    if (value <= bound)
        return;
    print_error("%g is not within %g\n", value, bound);
    _fail(file, line);
}
