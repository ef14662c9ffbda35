#include "base/utf8.h"

#include <utf8proc.h>

static size_t ascii_length(byte_span text) {
    size_t length = 0;
    for (uint64_t eight; length + sizeof eight <= text.size; length += sizeof eight) {
        memcpy(&eight, text.data + length, sizeof eight);
        if (eight & 0x8080808080808080U)
            break;
    }
    while (length < text.size && text.data[length] < 0x80)
        length++;
    return length;
}

bool is_ascii(byte_span text) {
    return ascii_length(text) == text.size;
}

size_t utf8_valid_length(byte_span text) {
    size_t length = ascii_length(text);
    while (length < text.size) {
        int32_t code;
        const utf8proc_ssize_t step =
            utf8proc_iterate(text.data + length, (utf8proc_ssize_t)(text.size - length), &code);
        if (step < 1)
            break;
        length += (size_t)step;
        length += ascii_length(span_from(text, length));
    }
    return length;
}
