#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef _WIN32
#include <direct.h>
#include <windows.h>

static const wchar_t *wide(const char *path) {
    static wchar_t result[MAX_PATH];
    MultiByteToWideChar(CP_UTF8, 0, path, -1, result, MAX_PATH);
    return result;
}

#define mkdir(path, rights) _wmkdir(wide(path))
#define chdir(path) _wchdir(wide(path))
#define rmdir(path) _wrmdir(wide(path))
#endif

static arena lasting;
static char *scratch_folder;

arena *test_memory(void) {
    return &lasting;
}

byte_span test_read(const char *path) {
    mmt_error error;
    byte_span content = {0};
    assert_ok(file_read(path, SIZE_MAX / 4, &lasting, &content, &error));
    return content;
}

static void remove_entry(void *folder, const char *name, file_kind kind) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return;
    char *path = arena_printf(&lasting, "%s/%s", (const char *)folder, name);
    if (kind == KIND_FOLDER && system_list(path, remove_entry, path))
        rmdir(path);
    else
        system_remove(path);
}

static void remove_scratch(void) {
    system_list(scratch_folder, remove_entry, scratch_folder);
    rmdir(scratch_folder);
}

const char *test_path(const char *name) {
    for (unsigned attempt = 0; !scratch_folder; attempt++) {
        assert_true(attempt < 100);
        char *folder = arena_printf(&lasting, "%s/mmt-test-%ld-%u", getenv("TEMP") ? getenv("TEMP") : "/tmp",
                                    system_process(), attempt);
        if (mkdir(folder, 0700) == 0) {
            scratch_folder = strdup(folder);
            atexit(remove_scratch);
        }
    }
    char *path = arena_printf(&lasting, "%s/%s", scratch_folder, name);
    for (char *slash = path + strlen(scratch_folder) + 1; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

void test_enter(const char *folder) {
    assert_int_equal(chdir(folder), 0);
}

const char *test_write(const char *name, const void *content, size_t size) {
    const char *path = test_path(name);
    const int file = system_open(path, OPEN_OWN);
    assert_true(file >= 0 && system_resize(file, 0));
    assert_int_equal(size ? system_write(file, content, size) : 0, size);
    system_close(file);
    return path;
}

const char *test_write_text(const char *name, const char *text) {
    return test_write(name, text, strlen(text));
}

uint32_t test_random(void) {
    static uint64_t state = 0x000300020001;
    state = state * 0x5DEECE66D + 11;
    return (uint32_t)(state >> 16);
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
