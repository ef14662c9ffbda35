/* JSON Lines: one object a line. */
#include "cli/manifest/readers.h"

#include "base/json.h"

#include <math.h>
#include <stdlib.h>

/* Pandas writes 12 as 12.0 in a column that has gaps. Past 2^53 a real has lost digits. */
static bool is_whole(const json_t *value) {
    const double real = json_real_value(value);
    return json_is_integer(value) || (json_is_real(value) && fabs(real) < 0x1p53 && real == floor(real));
}

static void take_value(item *entry, column which, const json_t *value, arena *memory) {
    if (json_is_string(value)) {
        const byte_span text = {(const uint8_t *)json_string_value(value), json_string_length(value)};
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
                     which == COLUMN_ID || which == COLUMN_LABEL ? " or a whole number of up to 15 digits"
                                                                 : "");
    }
}

static void take_object(item *entry, json_t *object, arena *memory) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        const column which = column_named(span_of(key));
        if (which == COLUMN_COUNT || json_is_null(value))
            continue;
        if (entry->cells[which].data)
            ITEM_PROBLEM(entry, memory, "\"%s\" is given twice", column_names[which]);
        else
            take_value(entry, which, value, memory);
    }
}

mmt_status json_lines_next(line_reader *lines, arena *memory, item *entry, bool *found, mmt_error *error) {
    byte_span line;
    do {
        TRY(lines_next(lines, &line, error));
        line = trim(line);
    } while (line.data && !line.size);
    *found = line.data != NULL;
    if (!*found)
        return MMT_OK;
    entry->line = lines->number;

    /* Strict reading keeps every digit of a 64-bit id; json_parse also takes the NaN that Python writes. */
    json_error_t cause;
    json_t *root =
        json_loadb((const char *)line.data, line.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &cause);
    if (!root && json_parse(line, lines->name, &root, NULL) != MMT_OK)
        ITEM_PROBLEM(entry, memory, "not a JSON object on one line: %s", cause.text);
    else if (!json_is_object(root))
        ITEM_PROBLEM(entry, memory, "not a JSON object");
    else
        take_object(entry, root, memory);
    json_decref(root);
    return MMT_OK;
}
