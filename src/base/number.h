/* Real numbers. As text they have a decimal point, whatever the host's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool all_finite(const float *values, size_t count);

/* strtod in the C locale. */
double number_parse(const char *text, const char **end);

typedef struct number_text {
    char text[32];
} number_text;

/* "%.*g" in the C locale: FAIL(..., "%s", number_format(value, 9).text) */
number_text number_format(double value, int digits);
