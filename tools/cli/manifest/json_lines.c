/* JSON Lines: one object a line. */
#include "cli/manifest/readers.h"

#include "base/json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Pandas writes 12 as 12.0 in a column that has gaps. Past 2^53 a real has lost digits. */
static bool is_whole(const json_t *value) {
    const double real = json_real_value(value);
    return json_is_integer(value) || (json_is_real(value) && fabs(real) < 0x1p53 && real == floor(real));
}

/* A noncharacter, which starts the string that stands for an integer too long for the parser. */
#define LONG_INTEGER "\xef\xb7\x90"

static unsigned escaped_code(byte_span text) {
    char digits[5] = "";
    if (text.size >= 6 && span_starts_with(text, "\\u"))
        memcpy(digits, text.data + 2, 4);
    return (unsigned)strtoul(digits, NULL, 16);
}

/* Rewrites what jansson refuses but other programs write: long integers, and half of a surrogate pair. */
static void mend(byte_span line, buffer *out) {
    enum { SAFE_DIGITS = 15, HIGH = 0xD800 >> 10, LOW = 0xDC00 >> 10 };
    for (bool in_string = false; line.size;) {
        const unsigned half = escaped_code(line) >> 10;
        size_t size = *line.data == '\\' ? size_min(2, line.size) : 1, digits = 0;
        for (; !in_string && digits < line.size && line.data[digits] &&
               strchr("-+.eE0123456789", line.data[digits]);
             digits++)
            size = digits + 1;
        bool integer = digits > SAFE_DIGITS && line.data[*line.data == '-'] != '0';
        for (size_t i = *line.data == '-'; i < digits; i++)
            integer &= isdigit(line.data[i]) != 0;
        in_string ^= *line.data == '"';
        const bool paired = half == HIGH && escaped_code(span_from(line, 6)) >> 10 == LOW;
        size = paired ? 12 : half == HIGH || half == LOW ? 6 : size;
        if (integer)
            put_format(out, "\"" LONG_INTEGER "%.*s\"", (int)size, (const char *)line.data);
        else if (!paired && (half == HIGH || half == LOW))
            put_text(out, "\\uFFFD");
        else
            put_bytes(out, line.data, size);
        line = span_from(line, size);
    }
}

static bool is_long_integer(byte_span text) {
    if (!span_starts_with(text, LONG_INTEGER))
        return false;
    const char *digits = (const char *)text.data + strlen(LONG_INTEGER);
    digits += *digits == '-';
    return *digits > '0' && !digits[strspn(digits, "0123456789")];
}

static void take_value(item *entry, column which, const json_t *value, arena *memory) {
    const byte_span text = {(const uint8_t *)json_string_value(value), json_string_length(value)};
    if (is_long_integer(text)) {
        item_set(entry, which, span_from(text, strlen(LONG_INTEGER)), memory);
        entry->id_is_number |= which == COLUMN_ID;
    } else if (json_is_string(value)) {
        item_set(entry, which, which == COLUMN_LABEL ? trim(text) : text, memory);
    } else if ((which == COLUMN_ID || which == COLUMN_LABEL) && is_whole(value)) {
        const json_int_t number =
            json_is_integer(value) ? json_integer_value(value) : (json_int_t)json_real_value(value);
        item_set(entry, which, span_of(must(arena_printf(memory, "%" JSON_INTEGER_FORMAT, number))), memory);
        entry->id_is_number |= which == COLUMN_ID;
    } else if (which == COLUMN_TOKENS || which == COLUMN_MASK ||
               (which == COLUMN_LABEL && json_is_boolean(value))) {
        char *spelled =
            must(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY)); /* the library reads ids in any form */
        item_set(entry, which, span_of(spelled), memory);
        free(spelled);
    } else {
        ITEM_PROBLEM(entry, memory, "\"%s\" must be a string%s", column_names[which],
                     which == COLUMN_ID || which == COLUMN_LABEL ? " or a whole number" : "");
    }
}

static void take_object(item *entry, const column_map *map, json_t *object, arena *memory) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        const column which = column_named(map, span_of(key));
        if (which == COLUMN_COUNT || json_is_null(value))
            continue;
        if (which >= COLUMN_OTHER_IMAGE && !json_is_string(value))
            continue;
        if (entry->cells[which].data && which >= COLUMN_OTHER_IMAGE)
            entry->ambiguous[which - COLUMN_OTHER_IMAGE] = true;
        else if (entry->cells[which].data)
            ITEM_PROBLEM(entry, memory, "\"%s\" is given twice", column_names[which]);
        else
            take_value(entry, which, value, memory);
    }
}

static const char *keys_of(json_t *object) {
    const char *key, *names = "";
    json_t *value;
    json_object_foreach(object, key, value) {
        if (strlen(names) < 150)
            names = LASTING_TEXT("%s%s%.50s", names, *names ? "," : "", key);
    }
    return names;
}

mmt_status json_lines_next(line_reader *lines, const column_map *map, const char **names, arena *memory,
                           item *entry, bool *found, mmt_error *error) {
    byte_span line;
    do {
        TRY(lines_next(lines, &line, error));
        line = trim(line);
    } while (line.data && (!line.size || span_starts_with(line, "```"))); /* a Markdown fence is no item */
    *found = line.data != NULL;
    if (!*found)
        return MMT_OK;
    entry->line = lines->number;

    /* Strict reading keeps every digit of a 64-bit id; json_parse also takes the NaN that Python writes. */
    json_error_t cause;
    json_t *root =
        json_loadb((const char *)line.data, line.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &cause);
    buffer mended = {0};
    if (!root)
        mend(line, &mended);
    if (!root && json_parse((byte_span){(const uint8_t *)mended.data, mended.size}, lines->name, &root,
                            NULL) != MMT_OK)
        ITEM_PROBLEM(entry, memory, "not a JSON object on one line: %s", cause.text);
    else if (!json_is_object(root))
        ITEM_PROBLEM(entry, memory, "not a JSON object");
    else
        take_object(entry, map, root, memory);
    *names = *names || !json_is_object(root) ? *names : keys_of(root);
    buffer_free(&mended);
    json_decref(root);
    return MMT_OK;
}
