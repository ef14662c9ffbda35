#include "text/json_table.h"

#include "base/number.h"
#include "text/tokenizers/unicode.h"

static void skip_space(json_cursor *json) {
    while (json->rest.size && is_blank(json->rest.data[0]))
        json->rest = span_from(json->rest, 1);
}

static uint8_t peek(json_cursor *json) {
    skip_space(json);
    return json->rest.size ? json->rest.data[0] : 0;
}

static mmt_status fail_expecting(const json_cursor *json, const char *what) {
    byte_span rest = json->rest;
    const byte_span line = span_take_line(&rest);
    if (!line.size)
        return FAIL_AT(json->file, line.data, json->error, MMT_ERROR_FORMAT, "cut short: expected %s", what);
    return FAIL_AT(json->file, line.data, json->error, MMT_ERROR_FORMAT, "expected %s before %.*s", what,
                   SHOWN(line));
}

bool json_take(json_cursor *json, char sign) {
    if (peek(json) != (uint8_t)sign)
        return false;
    json->rest = span_from(json->rest, 1);
    return true;
}

mmt_status json_expect(json_cursor *json, char sign) {
    return json_take(json, sign) ? MMT_OK : fail_expecting(json, (const char[]){'\'', sign, '\'', '\0'});
}

/* The size, with both quotes, of the string that `text` starts with; 0 if it has no end. */
static size_t string_size(byte_span text, bool *escapes) {
    for (size_t i = 1; i < text.size; i++) {
        if (text.data[i] == '"')
            return i + 1;
        if (text.data[i] == '\\') {
            *escapes = true;
            i++;
        }
    }
    return 0;
}

/* Takes \uXXXX off the front of `text`; negative if that is not there. */
static int32_t take_code_unit(byte_span *text) {
    if (text->size < 6 || !span_starts_with(*text, "\\u"))
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < 6; i++) {
        const uint8_t c = lower_ascii(text->data[i]);
        if (!is_digit(c) && (c < 'a' || c > 'f'))
            return -1;
        unit = unit * 16 + (is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    *text = span_from(*text, 6);
    return unit;
}

/* `text` starts with a backslash and a byte that is not NUL. Negative if the escape is not valid. */
static int32_t take_escape(byte_span *text) {
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = text->data[1] == 'u' ? NULL : strchr(LETTERS, text->data[1]);
    if (letter) {
        *text = span_from(*text, 2);
        return MEANINGS[letter - LETTERS];
    }
    const int32_t high = take_code_unit(text);
    if (high < 0xD800 || high > 0xDFFF)
        return high;
    const int32_t low = take_code_unit(text);
    if (high >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
        return -1;
    return 0x10000 + (high - 0xD800) * 0x400 + (low - 0xDC00);
}

static mmt_status unescape(json_cursor *json, byte_span *text) {
    uint8_t *start = arena_alloc(json->scratch, text->size, 1), *end = start;
    if (!start)
        return FAIL_MEMORY(json->error);
    while (text->size) {
        const int32_t code = text->data[0] == '\\' ? take_escape(text) : utf8_take(text);
        if (code < 0)
            return fail_expecting(json, "a string with valid escapes");
        end += utf8proc_encode_char(code, end);
    }
    *text = span_between(start, end);
    return MMT_OK;
}

mmt_status json_take_string(json_cursor *json, byte_span *text) {
    bool escapes = false;
    const size_t size = peek(json) == '"' ? string_size(json->rest, &escapes) : 0;
    if (!size)
        return fail_expecting(json, "a token in double quotes");
    *text = (byte_span){json->rest.data + 1, size - 2};
    if (escapes)
        TRY(unescape(json, text));
    json->rest = span_from(json->rest, size);
    return MMT_OK;
}

mmt_status json_take_id(json_cursor *json, size_t *id) {
    if (!is_digit(peek(json)))
        return fail_expecting(json, "an id");
    for (*id = 0; json->rest.size && is_digit(json->rest.data[0]); json->rest = span_from(json->rest, 1))
        *id = size_add(size_mul(*id, 10), (size_t)(json->rest.data[0] - '0'));
    if (span_starts_with(json->rest, ".0")) /* as pandas may write it */
        json->rest = span_from(json->rest, 2);
    return MMT_OK;
}

mmt_status json_take_real(json_cursor *json, double *value) {
    const uint8_t first = peek(json);
    const char *start = (const char *)json->rest.data, *end = start;
    if (is_digit(first) || first == '-')
        *value = number_parse(start, &end);
    if (end == start || !take_bytes(&json->rest, (size_t)(end - start)))
        return fail_expecting(json, "a number");
    return MMT_OK;
}

json_layout json_layout_of(byte_span text) {
    json_cursor json = {.rest = text};
    const bool list = json_take(&json, '[');
    if (!list && !json_take(&json, '{'))
        return NOT_JSON;
    if (peek(&json) == (list ? ']' : '}'))
        return list ? JSON_LIST : JSON_TOKEN_TO_ID;
    if (peek(&json) != '"')
        return NOT_JSON;
    bool escapes;
    json.rest = span_from(json.rest, string_size(json.rest, &escapes));
    if (list)
        return JSON_LIST;
    return json_take(&json, ':') && !is_digit(peek(&json)) ? JSON_TOKENIZER : JSON_TOKEN_TO_ID;
}

/* Moves over a string or one other byte, and keeps count of the brackets that are open. */
static void step(byte_span *rest, ptrdiff_t *depth) {
    bool escapes;
    const uint8_t c = rest->data[0];
    const size_t size = c == '"' ? string_size(*rest, &escapes) : 1;
    *depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    *rest = span_from(*rest, size ? size : rest->size);
}

/* If a key is followed by an object or an array, takes that. */
static byte_span take_table(byte_span *rest) {
    json_cursor json = {.rest = *rest};
    if (!json_take(&json, ':') || (peek(&json) != '{' && peek(&json) != '['))
        return (byte_span){0};
    ptrdiff_t depth = 0;
    *rest = json.rest;
    do
        step(rest, &depth);
    while (depth && rest->size);
    return span_between(json.rest.data, rest->data);
}

mmt_status json_read_outline(const text_file *file, arena *scratch, json_outline *outline, mmt_error *error) {
    static const char STAND_IN[] = ":true";
    uint8_t *start = arena_alloc(scratch, file->text.size + 2 * sizeof STAND_IN, 1), *end = start;
    if (!start)
        return FAIL_MEMORY(error);
    *outline = (json_outline){0};
    ptrdiff_t depth = 0;
    for (byte_span rest = file->text; rest.size;) {
        const uint8_t *here = rest.data;
        step(&rest, &depth);
        const byte_span item = span_between(here, rest.data);
        end = copy_to_end(end, item.data, item.size);
        byte_span *table = span_is(item, "\"vocab\"")    ? &outline->vocab
                           : span_is(item, "\"merges\"") ? &outline->merges
                                                         : NULL;
        if (depth != 2 || !table || table->size)
            continue;
        *table = take_table(&rest);
        if (table->size)
            end = copy_to_end(end, STAND_IN, strlen(STAND_IN));
    }
    *end = '\0';
    return json_parse(span_between(start, end), file->name, &outline->root, error);
}
