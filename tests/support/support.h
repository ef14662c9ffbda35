/* What every test needs: cmocka, fixtures, scratch files, seeded numbers and checks on errors and vectors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"

#define DATA_DIR SOURCE_DIR "/tests/data"

/* Memory that lasts until the program ends. */
arena *test_memory(void);

byte_span test_read(const char *path);

/* A path in a folder that is removed when the program ends. `name` may be "folder/file". */
const char *test_path(const char *name);
const char *test_write(const char *name, const void *content, size_t size);
const char *test_write_text(const char *name, const char *text);

/* The same series in every run. */
uint32_t test_random(void);
float *test_random_floats(size_t count, float spread); /* even over -spread to spread */

/* |actual - expected| / |expected| in the L2 norm. */
double relative_error(const float *actual, const double *expected, size_t count);

/* Both need an `mmt_error error` in scope, which the call fills. */
#define assert_ok(call) check_status(call, &error, MMT_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, words) check_status(call, &error, status, words, __FILE__, __LINE__)
void check_status(mmt_status actual, const mmt_error *error, mmt_status expected, const char *words,
                  const char *file, int line);

#define assert_below(value, bound) check_below(value, bound, __FILE__, __LINE__)
void check_below(double value, double bound, const char *file, int line);

/* Makes it the current folder. */
void test_enter(const char *folder);
