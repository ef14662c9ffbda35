#include "base/number.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* For "C", glibc and musl return a built-in object: this allocates nothing and cannot fail. */
static locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double number_parse(const char *text, const char **end) {
    locale_t c = c_locale();
    char *stop = NULL;
    const double value = strtod_l(text, &stop, c);
    freelocale(c);
    if (end)
        *end = stop;
    return value;
}

number_text number_format(double value, int digits) {
    number_text number;
    locale_t c = c_locale(), before = uselocale(c); /* this thread only */
    snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    uselocale(before);
    freelocale(c);
    return number;
}
