/* Python's pickles, protocols 2 to 5, as plain data. Nothing is imported or called: where Python would call
 * a function, the result is a record of the function's name and its arguments. */
#pragma once

#include "base/file.h"

typedef enum pickle_kind {
    PICKLE_OTHER,      /* None, a real, bytes, a list, a set, a huge integer: its content is not kept */
    PICKLE_INTEGER,    /* or a bool */
    PICKLE_STRING,     /* `size` bytes of `text` */
    PICKLE_TUPLE,      /* `size` `items` */
    PICKLE_GLOBAL,     /* two `items`: the module and the name */
    PICKLE_PERSISTENT, /* one of `items`: the id of something kept outside the pickle */
    PICKLE_OBJECT,     /* a dict, or the result of a call */
} pickle_kind;

/* Values may share items and objects, and an object may lead back to itself. */
typedef struct pickle_value {
    pickle_kind kind;
    uint32_t size;
    union {
        int64_t integer;
        const uint8_t *text;
        const struct pickle_value *items;
        struct pickle_object *object;
    };
} pickle_value;

typedef struct pickle_object {
    pickle_value function, arguments; /* PICKLE_OTHER for a plain dict */
    pickle_value state;               /* usually a dict of its attributes */
    pickle_value *entries;            /* key, value, key, value...: a dict's, of whatever class */
    size_t entry_count, entry_capacity;
} pickle_object;

/* Strings point into `bytes`, which must be under 4 GiB. Messages name no file. */
mmt_status pickle_parse(byte_span bytes, arena *memory, pickle_value *root, mmt_error *error);

/* Each of these takes a value of any kind, and finds nothing in the wrong one. */
byte_span pickle_text(pickle_value string);
pickle_value pickle_item(pickle_value tuple, size_t index);
pickle_value pickle_lookup(pickle_value dict, const char *key);
