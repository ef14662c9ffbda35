/* From a text in any form to the ids that a model reads. */
#pragma once

#include "text/tokenizer.h"

/* Which ids attention leaves out. Under every rule but the first, a token file's attention_mask decides
 * instead, if the file has one. */
typedef enum mask_rule {
    MASK_NOTHING,
    MASK_AS_GIVEN,
    MASK_TRAILING_PADS, /* the pad ids at the end */
    MASK_ALL_PADS       /* every pad id */
} mask_rule;

/* How given ids show where their text ends. Cutting a text keeps that token. */
typedef enum end_rule {
    END_UNMARKED,
    END_AT_LAST_ID,
    END_AT_END_ID, /* the first `end_id` */
    END_AT_LARGEST_ID
} end_rule;

typedef struct text_recipe {
    const tokenizer *tokenizer; /* NULL: only ids are accepted */
    const mmt_error *unusable;  /* if not NULL, why the files that lie with the model gave no tokenizer */
    size_t vocab_size, max_tokens;
    bool padding_unknown; /* raw text is refused, since padding changes this model's answers */
    size_t pad_to;        /* raw text is padded to this length, at most max_tokens; 0 for no padding */
    bool fixed_length;    /* given ids too are padded, to max_tokens */
    int32_t pad_id;       /* inside the vocabulary if there is padding; -1 if it is not known */
    mask_rule mask;
    end_rule end;
    int32_t end_id;
} text_recipe;

/* A masked id has no effect on the other tokens, so it is left out here, and attention needs no mask. */
typedef struct token_ids {
    const int32_t *values;    /* each inside the vocabulary */
    size_t count;             /* at most max_tokens */
    const int32_t *positions; /* the place that each had in the text; NULL for 0, 1, 2 and so on */
    bool cut;                 /* the text was too long */
} token_ids;

/* Checks `text`, which comes straight from the caller. Anything that it needs comes from `memory`. */
mmt_status text_prepare(const mmt_text *text, const text_recipe *recipe, arena *memory, token_ids *ids,
                        mmt_error *error);

/* The index of the token that ends the text, or ids.count if there is none. */
size_t text_find_end(const text_recipe *recipe, token_ids ids);
