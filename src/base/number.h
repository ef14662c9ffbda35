/* Reals as text, with a decimal point whatever the host's locale. */
#pragma once

#include <stddef.h>

/* strtod in the C locale. */
double number_parse(const char *text, const char **end);

typedef struct number_text {
    char text[32];
} number_text;

/* "%.*g" in the C locale: FAIL(..., "%s", number_format(value, 9).text) */
number_text number_format(double value, int digits);
