#include "cli/item.h"

#include <strings.h>

const char *const column_names[COLUMN_COUNT] = {"image", "text", "tokens", "id", "label"};

column column_named(byte_span name) {
    name = trim(name);
    for (column which = 0; which < COLUMN_COUNT; which++)
        if (name.size == strlen(column_names[which]) &&
            strncasecmp((const char *)name.data, column_names[which], name.size) == 0)
            return which;
    return COLUMN_COUNT;
}

void item_set(item *entry, column which, byte_span value, arena *memory) {
    /* An empty cell takes no memory: a spreadsheet may end with a million empty rows. */
    const char *copy = value.size ? must(arena_string(memory, (const char *)value.data, value.size)) : "";
    entry->cells[which] = (byte_span){(const uint8_t *)copy, value.size};
}
