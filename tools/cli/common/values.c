#include "cli/common/values.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

enum { LONGEST_FLOAT = 24, DIGITS = 9 };

void put_printable(buffer *out, const char *text) {
    const size_t length = strlen(text);
    make_printable(memcpy(buffer_reserve(out, length + 1), text, length + 1));
    out->size += length;
}

/* Controls, and what some readers take for line ends. */
static bool is_unprintable(utf8proc_int32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029;
}

/* The inside of a JSON string, in which `quote` stands for a quotation mark. Says whether any was
 * unprintable. */
static bool put_escaped(buffer *out, const char *text, const char *quote) {
    bool unprintable = false;
    for (const char *end = text + strlen(text); text < end;) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, end - text, &code);
        unprintable |= length < 1 || is_unprintable(code);
        if (length < 1)
            put_text(out, "\\ufffd");
        else if (code == '"' || code == '\\')
            put_text(out, code == '"' ? quote : "\\\\");
        else if (is_unprintable(code))
            put_format(out, "\\u%04x", (unsigned)code);
        else
            put_bytes(out, text, (size_t)length);
        text += length < 1 ? 1 : length;
    }
    return unprintable;
}

void put_json_string(buffer *out, const char *text) {
    put_text(out, "\"");
    put_escaped(out, text, "\\\"");
    put_text(out, "\"");
}

static bool looks_like_formula(const char *text) {
    text += strspn(text, "' \t\r\n");
    const char *end = text;
    number_parse(text, &end);
    const bool number = end > text && !*end && !text[strspn(text, "0123456789+-.eE")];
    return *text && strchr("=+-@", *text) && !number;
}

void put_cell(buffer *out, const char *text) {
    const char *guard = looks_like_formula(text) ? "'" : "";
    const size_t start = out->size;
    put_format(out, "\"%s", guard);
    if (put_escaped(out, text, "\\u0022") || text[0] == '"') {
        put_text(out, "\"");
    } else {
        out->size = start;
        put_format(out, "%s%s", guard, text);
    }
}

/* printf would cost more than a small model's forward pass. Wherever "%.9g" uses no exponent, the scale is at
 * most 10^12, whose product with a float is exact in a double: so these are the same digits. */
static char *spell_float(char *to, float value) {
    static const double scales[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    const double magnitude = fabs((double)value);
    if (!(magnitude >= 1e-4 && magnitude < 1e9))
        return to + snprintf(to, LONGEST_FLOAT, "%.9g", (double)value);
    size_t decimals = COUNT_OF(scales) - 1;
    while (magnitude * scales[decimals] >= 1e9)
        decimals--;
    char digits[COUNT_OF(scales)];
    memset(digits, '0', sizeof digits);
    uint32_t number = (uint32_t)lrint(magnitude * scales[decimals]);
    for (size_t i = sizeof digits; number; number /= 10)
        digits[--i] = (char)('0' + number % 10);
    const size_t point = sizeof digits - decimals;
    size_t end = sizeof digits;
    while (end > point && digits[end - 1] == '0')
        end--;
    if (value < 0)
        *to++ = '-';
    for (size_t i = size_min(point - 1, sizeof digits - DIGITS); i < end; i++) {
        if (i == point)
            *to++ = '.';
        *to++ = digits[i];
    }
    return to;
}

void put_floats(buffer *out, const float *values, size_t count, char separator) {
    char *to = buffer_reserve(out, size_mul(count, LONGEST_FLOAT));
    for (size_t i = 0; i < count; i++) {
        if (i)
            *to++ = separator;
        to = spell_float(to, values[i]);
    }
    out->size = (size_t)(to - out->data);
}

void put_npy_header(buffer *out, const size_t *shape, size_t rank) {
    enum { SIZE = 128 };
    static const char start[10] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, SIZE - 10, 0};
    const size_t end = out->size + SIZE;
    put_bytes(out, start, sizeof start);
    put_text(out, "{'descr': '<f4', 'fortran_order': False, 'shape': (");
    for (size_t i = 0; i < rank; i++)
        put_format(out, "%zu,", shape[i]);
    put_format(out, "%-*s\n", (int)(end - out->size - 1), ")}");
}
