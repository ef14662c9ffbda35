#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

void make_printable(char *text) {
    for (char *end = text + strlen(text); text < end;) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, end - text, &code);
        if (length < 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
            *text = '?';
            length = 1;
        }
        text += length;
    }
}

void error_set(mmt_error *error, mmt_status status, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    make_printable(error->message);
    error->status = status;
}

void error_clear(mmt_error *error) {
    if (error) {
        error->status = MMT_OK;
        error->message[0] = '\0';
    }
}

mmt_status error_at(mmt_error *error, mmt_status status, const char *place) {
    enum { LONGEST_PLACE = 200 }; /* a long path must not push the cause out of the message */
    if (status != MMT_OK && error && place) {
        const mmt_error cause = *error;
        const size_t length = strlen(place), cut = length > LONGEST_PLACE ? length - LONGEST_PLACE : 0;
        error_set(error, status, "%s%s: %s", cut ? "..." : "", place + cut, cause.message);
    }
    return status;
}
