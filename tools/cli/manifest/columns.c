#include "cli/manifest/columns.h"

#include <strings.h>

const char *const column_names[COLUMN_COUNT] = {"image", "text",  "tokens", "attention_mask",
                                                "id",    "label", "image",  "text"};

static const char *const OTHER_NAMES[STAND_INS][8] = {
    {"filepath", "file_path", "file_name", "filename", "path", "image_path", "file"},
    {"caption", "title", "sentence"}};

static bool same_name(byte_span a, byte_span b) {
    return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
}

column column_named(const column_map *map, byte_span name) {
    name = trim(name);
    for (size_t which = 0; which < OWN_COLUMNS; which++)
        if (map->names[which].size && same_name(name, map->names[which]))
            return (column)which;
    for (size_t which = 0; which < OWN_COLUMNS; which++)
        if (!map->names[which].size && same_name(name, span_of(column_names[which])))
            return (column)which;
    for (size_t which = 0; which < STAND_INS; which++)
        for (const char *const *other = OTHER_NAMES[which]; *other && !map->names[which].size; other++)
            if (same_name(name, span_of(*other)))
                return (column)(OWN_COLUMNS + which);
    return COLUMN_COUNT;
}

mmt_status column_map_parse(const char *text, column_map *map, mmt_error *error) {
    for (const char *pair = text; *pair; pair += strspn(pair, ",")) {
        const size_t length = strcspn(pair, ","), key = strcspn(pair, "=,");
        const byte_span whole = {(const uint8_t *)pair, length};
        const size_t which = column_named(&(column_map){0}, (byte_span){whole.data, key});
        if (which >= OWN_COLUMNS || key == length || map->names[which].size ||
            !(map->names[which] = trim(span_from(whole, key + 1))).size)
            return FAIL_USAGE(error,
                              "--columns takes pairs such as image=NAME,text=NAME, one each for image, text, "
                              "tokens, attention_mask, id or label; not \"%.*s\"",
                              (int)length, pair);
        pair += length;
    }
    return MMT_OK;
}
