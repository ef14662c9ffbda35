/* Lines, blanks and ASCII classes, whatever the host's locale. */
#pragma once

#include "base/span.h"

/* printf("%.*s", SHOWN(word)): enough of a user's word to find it by. */
#define SHOWN(span) (int)size_min((span).size, 60), (const char *)(span).data

static inline bool is_blank(int32_t c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(int32_t c) {
    return c >= '0' && c <= '9';
}

static inline bool is_letter(int32_t c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline uint8_t lower_ascii(uint8_t c) {
    return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
}

static inline byte_span span_trim(byte_span text) {
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_blank(text.data[0]))
        text = span_from(text, 1);
    return text;
}

/* Takes a line off the front of `text`. Lines end with LF, CRLF or CR. */
static inline byte_span span_take_line(byte_span *text) {
    byte_span line = {text->data, 0};
    while (line.size < text->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    *text = span_from(*text, line.size);
    *text = span_from(*text, span_starts_with(*text, "\r\n") ? 2 : size_min(text->size, 1));
    return line;
}

/* The line, counted from 1, that `place` is on. */
static inline size_t span_line_of(byte_span text, const uint8_t *place) {
    size_t line = 1;
    for (span_take_line(&text); text.size && text.data <= place; span_take_line(&text))
        line++;
    return line;
}
