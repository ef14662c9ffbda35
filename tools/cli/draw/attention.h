/* --attention: one block's weights as numbers, a heat map or a token map. */
#pragma once

#include "cli/common/job.h"

typedef struct attention_map {
    mmt_layout layout;        /* without its ids */
    const char *const *words; /* [layout.id_count], printable */
    const float *weights;     /* [tokens, tokens], a row a query */
} attention_map;

mmt_status write_attention(const job *work, const mmt_input *input, output *out, mmt_error *error);

/* PNG: `picture` (RGB) under the patches' share of `focus`, which is [tokens], with the words below. */
void put_heat_map(buffer *out, const attention_map *map, const float *focus, const mmt_image *picture);

/* SVG: each word's attention to each other. */
void put_token_map(buffer *out, const attention_map *map);
