/* Runs command lines as a user would: by /bin/sh, in the scratch folder, with the built programs on the PATH.
 * $DATA is tests/data, $PICTURE a picture, and $FUSED, $TEXTS, $VILT, $VIT and $CLIP are tiny models. */
#pragma once

#include "base/json.h"
#include "base/npy.h"
#include "base/span.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEXT(...) arena_printf(test_memory(), __VA_ARGS__)

typedef struct outcome {
    int status;
    const char *out, *err;
} outcome;

static inline int enter_scratch(void **state) {
    (void)state;
    return setenv("PATH", TEXT(BIN_DIR ":%s", getenv("PATH")), 1) || setenv("DATA", DATA_DIR, 1) ||
           setenv("PICTURE", DATA_DIR "/golden/picture.png", 1) ||
           setenv("FUSED", DATA_DIR "/golden/fused.safetensors", 1) ||
           setenv("TEXTS", DATA_DIR "/golden/classifier.safetensors", 1) ||
           setenv("VILT", DATA_DIR "/models/vilt-vqa", 1) || setenv("VIT", DATA_DIR "/models/vit", 1) ||
           setenv("CLIP", DATA_DIR "/models/clip", 1) || chdir(test_path(""));
}

static inline const char *text_of(const char *path) {
    return (const char *)test_read(path).data;
}

/* With IFS empty, a variable that holds a path with spaces stays one word. */
static inline pid_t shell_start(const char *line) {
    const char *script = TEXT("IFS=; %s", line);
    const pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", script, (char *)NULL);
        _exit(127);
    }
    assert_true(child > 0);
    return child;
}

static inline int shell_wait(pid_t child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline outcome shell(const char *line, int expected_status) {
    const int status = shell_wait(shell_start(TEXT("(%s) </dev/null >.out 2>.err", line)));
    const outcome result = {status, text_of(".out"), text_of(".err")};
    if (status != expected_status)
        fail_msg("%s\nended with %d, not %d: %s", line, status, expected_status, result.err);
    return result;
}

static inline void assert_contains(const char *text, const char *words) {
    if (!strstr(text, words))
        fail_msg("no \"%s\" in: %s", words, text);
}

static inline size_t count_of(const char *text, const char *words) {
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* One line that names the cause, and no output. */
static inline void assert_refused(const char *line, int status, const char *words) {
    const outcome result = shell(line, status);
    assert_contains(result.err, words);
    assert_int_equal(count_of(result.err, "\n"), 1);
    assert_string_equal(result.out, "");
}

/* An array of the JSON values in `text`. It lasts until the program ends. */
static inline json_t *json_values(const char *text) {
    static json_t *kept;
    json_t *values = json_array();
    json_array_append_new(kept ? kept : (kept = json_array()), values);
    for (json_error_t cause; text[strspn(text, " \n")]; text += cause.position)
        if (json_array_append_new(values, json_loads(text, JSON_DISABLE_EOF_CHECK, &cause)) != 0)
            fail_msg("%s in: %s", cause.text, text);
    return values;
}

static inline json_t *json_value(const char *text) {
    const json_t *values = json_values(text);
    assert_int_equal(json_array_size(values), 1);
    return json_array_get(values, 0);
}

static inline json_t *member(const json_t *array, size_t index, const char *key) {
    json_t *value = json_object_get(json_array_get(array, index), key);
    if (!value)
        fail_msg("no \"%s\" in value %zu", key, index);
    return value;
}

/* A part of the expected.json in `folder` of tests/data. */
static inline json_t *expected(const char *folder, const char *key) {
    return json_object_get(json_value(text_of(TEXT(DATA_DIR "/%s/expected.json", folder))), key);
}

static inline void assert_floats(const float *actual, const json_t *numbers) {
    const size_t count = json_array_size(numbers);
    double *values = ARENA_NEW(test_memory(), double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = json_number_value(json_array_get(numbers, i));
    assert_true(count > 0);
    assert_below(relative_error(actual, values, count), 1e-5);
}

static inline void assert_numbers(const json_t *actual, const json_t *numbers) {
    assert_int_equal(json_array_size(actual), json_array_size(numbers));
    float *values = ARENA_NEW(test_memory(), float, json_array_size(actual));
    for (size_t i = 0; i < json_array_size(actual); i++)
        values[i] = (float)json_number_value(json_array_get(actual, i));
    assert_floats(values, numbers);
}

/* `shape` is such as "2x36". */
static inline const float *read_npy(const char *path, const char *shape) {
    mmt_error error;
    npy_array array;
    assert_ok(npy_parse(test_read(path), &array, &error));
    const char *found = "";
    for (size_t i = 0; i < array.rank; i++)
        found = TEXT("%s%s%zu", found, i ? "x" : "", array.shape[i]);
    assert_string_equal(found, shape);
    assert_true(array.kind == 'f' && array.item_size == 4 && !array.big_endian && !array.fortran_order);
    return (const float *)array.data;
}
