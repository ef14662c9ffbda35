#include "text/json_table.h"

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

static mmt_status unescape(json_cursor *json, size_t size, byte_span *text) {
    json_t *string;
    const mmt_status status = json_parse_strict((byte_span){json->rest.data, size},
                                                JSON_DECODE_ANY | JSON_ALLOW_NUL, &string, json->error);
    if (status != MMT_OK)
        return status == MMT_ERROR_FORMAT ? fail_expecting(json, "a string with valid escapes") : status;
    text->size = json_string_length(string);
    text->data = (uint8_t *)arena_string(json->scratch, json_string_value(string), text->size);
    json_decref(string);
    return text->data ? MMT_OK : FAIL_MEMORY(json->error);
}

mmt_status json_take_string(json_cursor *json, byte_span *text) {
    bool escapes = false;
    const size_t size = peek(json) == '"' ? string_size(json->rest, &escapes) : 0;
    if (!size)
        return fail_expecting(json, "a token in double quotes");
    *text = (byte_span){json->rest.data + 1, size - 2};
    if (escapes)
        TRY(unescape(json, size, text));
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
        end = mempcpy(end, item.data, item.size);
        byte_span *table = span_is(item, "\"vocab\"")    ? &outline->vocab
                           : span_is(item, "\"merges\"") ? &outline->merges
                                                         : NULL;
        if (depth != 2 || !table || table->size)
            continue;
        *table = take_table(&rest);
        if (table->size)
            end = mempcpy(end, STAND_IN, strlen(STAND_IN));
    }
    *end = '\0';
    return json_parse(span_between(start, end), file->name, &outline->root, error);
}
