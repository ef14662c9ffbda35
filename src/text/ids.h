/* Ids as they are found, in a file or a raw text. */
#pragma once

#include "base/error.h"

/* Ids past the capacity are only counted, so a text that is too long costs no memory. */
typedef struct id_list {
    int32_t *values;
    size_t capacity, count;
    int32_t last;
} id_list;

static inline void id_list_add(id_list *ids, int32_t id) {
    if (ids->count < ids->capacity)
        ids->values[ids->count] = id;
    ids->count++;
    ids->last = id;
}

/* Fails unless `id` is a row of the embedding. */
mmt_status id_check(double id, size_t vocab_size, mmt_error *error);

/* The same for an item of an array, whose index the message gives. */
mmt_status id_check_at(double id, size_t index, size_t vocab_size, mmt_error *error);
