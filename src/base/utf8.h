/* Telling whether bytes are text. */
#pragma once

#include "base/span.h"

bool is_ascii(byte_span text);

/* The bytes before the first that is not UTF-8. */
size_t utf8_valid_length(byte_span text);

static inline bool is_utf8(byte_span text) {
    return utf8_valid_length(text) == text.size;
}

static inline byte_span without_bom(byte_span text) {
    return span_starts_with(text, "\xEF\xBB\xBF") ? span_from(text, 3) : text;
}
