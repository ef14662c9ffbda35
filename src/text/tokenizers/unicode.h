/* What the tokenizers need of Unicode beyond utf8proc's tables. All of it takes time linear in the text,
 * which must be valid UTF-8. */
#pragma once

#include "base/utf8.h"
#include "text/scan.h"

#include <utf8proc.h>

typedef struct code_points {
    int32_t *values;
    size_t count;
} code_points;

typedef struct code_range {
    int32_t first, last;
} code_range;

/* `ranges` is in ascending order. */
bool in_ranges(int32_t code, const code_range *ranges, size_t count);

/* The White_Space property: beyond ASCII, and anywhere. */
bool is_wide_space(int32_t code);

static inline bool is_white_space(int32_t code) {
    return code < 0x80 ? is_blank(code) : is_wide_space(code);
}

/* Takes a character off the front of `text`, which is not empty. Unlike utf8proc, it checks nothing again. */
static inline int32_t utf8_take(byte_span *text) {
    int32_t code = text->data[0];
    const size_t length = code < 0x80 ? 1 : code < 0xE0 ? 2 : code < 0xF0 ? 3 : 4;
    if (length > 1)
        code &= 0x7F >> length;
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (text->data[i] & 0x3F);
    *text = span_from(*text, length);
    return code;
}

/* The same, giving the character's bytes. */
static inline byte_span take_character(byte_span *text) {
    const uint8_t *start = text->data;
    utf8_take(text);
    return span_between(start, text->data);
}

/* Those that return bool fail only when memory runs out. */
bool code_points_decode(byte_span text, arena *memory, code_points *codes);

/* With `lowercase`, each character is lowercased without regard to its neighbours. */
bool code_points_encode(code_points codes, bool lowercase, arena *memory, byte_span *text);

/* To NFD. */
bool unicode_decompose(code_points *codes, arena *memory);

/* From NFD to NFC. */
void unicode_compose(code_points *codes);

/* Lowercases each capital sigma that ends a word, as Python's str.lower does. */
void unicode_lower_final_sigmas(code_points codes);
