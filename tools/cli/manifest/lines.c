#include "cli/manifest/lines.h"

#include <ctype.h>

enum { BLOCK = 64 << 10 };
static const char NO_BREAK_SPACE[] = "\xc2\xa0";

byte_span trim(byte_span text) {
    while (text.size) {
        if (isspace(text.data[0]))
            text = span_from(text, 1);
        else if (span_starts_with(text, NO_BREAK_SPACE))
            text = span_from(text, 2);
        else if (without_bom(text).size < text.size)
            text = without_bom(text);
        else if (isspace(text.data[text.size - 1]))
            text.size--;
        else if (text.size > 1 && span_starts_with(span_from(text, text.size - 2), NO_BREAK_SPACE))
            text.size -= 2;
        else
            break;
    }
    return text;
}

static mmt_status read_block(line_reader *reader, mmt_error *error) {
    buffer *held = &reader->held;
    if (reader->start) {
        held->size -= reader->start;
        memmove(held->data, held->data + reader->start, held->size);
        reader->start = 0;
    }
    const ptrdiff_t got = system_read(reader->descriptor, buffer_reserve(held, BLOCK), BLOCK);
    if (got < 0)
        return file_error(reader->name, error);
    held->size += (size_t)got;
    reader->ended = got == 0;
    return MMT_OK;
}

mmt_status lines_hold(line_reader *reader, size_t size, mmt_error *error) {
    while (reader->held.size - reader->start < size && !reader->ended)
        TRY(read_block(reader, error));
    return MMT_OK;
}

/* Moves *length on to the line's end, or to the end of what is held. Returns whether a line end is there. */
static bool find_end(const line_reader *reader, size_t *length) {
    const char *data = reader->held.data;
    size_t at = reader->start + *length;
    while (at < reader->held.size && data[at] != '\n' && data[at] != '\r')
        at++;
    *length = at - reader->start;
    return at < reader->held.size;
}

mmt_status lines_next(line_reader *reader, byte_span *line, mmt_error *error) {
    *line = (byte_span){0};
    TRY(lines_hold(reader, 1, error));
    if (reader->after_cr && reader->start < reader->held.size && reader->held.data[reader->start] == '\n')
        reader->start++;
    size_t length = 0;
    bool whole;
    while (!(whole = find_end(reader, &length)) && !reader->ended && length <= LONGEST_LINE)
        TRY(read_block(reader, error));
    if (length > LONGEST_LINE)
        return FAIL(error, MMT_ERROR_LIMIT, "%s:%zu: the line is longer than the limit of %d bytes",
                    reader->name, reader->number + 1, LONGEST_LINE);
    if (!whole && !length)
        return MMT_OK;
    *line = (byte_span){(const uint8_t *)reader->held.data + reader->start, length};
    reader->after_cr = whole && line->data[length] == '\r';
    reader->start += length + whole;
    reader->number++;
    *line = without_bom(*line); /* on any line, since files get joined */
    return MMT_OK;
}

bool lines_ready(const line_reader *reader) {
    line_reader ahead = *reader;
    ahead.ended = true;
    byte_span line;
    while (lines_next(&ahead, &line, NULL) == MMT_OK && line.data)
        if (trim(line).size)
            return line.data + line.size < (const uint8_t *)ahead.held.data + ahead.held.size;
    return false;
}
