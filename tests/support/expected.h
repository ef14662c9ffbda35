/* Reads the oracles' results from JSON fixtures. */
#pragma once

#include "base/json.h"
#include "support/support.h"

/* The caller releases it. */
json_t *expected_read(const char *path);

mmt_text expected_ids(const json_t *list);

/* The relative L2 error of `count` floats against a list, or a list of lists, of as many numbers. */
double error_against(const float *actual, size_t count, const json_t *numbers);
