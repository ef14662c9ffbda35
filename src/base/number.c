#include "base/number.h"

#include "base/system.h"

#include <string.h>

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

/* Only an exponent of all ones carries into the sign bit. With no branch, the loop vectorises. */
bool all_finite(const float *values, size_t count) {
    uint32_t carries = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        carries |= (bits & 0x7f800000) + 0x00800000;
    }
    return !(carries >> 31);
}
