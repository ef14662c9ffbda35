#include "base/number.h"

#include "base/system.h"

double number_parse(const char *text, const char **end) {
    char *stop = NULL;
    const double value = system_parse_real(text, &stop);
    if (end)
        *end = stop;
    return value;
}

number_text number_format(double value, int digits) {
    number_text number;
    system_format_real(number.text, sizeof number.text, digits, value);
    return number;
}
