/* Runs a text through text_prepare and compares the ids, written out, with those expected. */
#pragma once

#include "support/classes.h"
#include "support/support.h"
#include "text/text.h"

#include <stdio.h>

#define TEXT_DIR DATA_DIR "/text"

static inline const char *spelt(token_ids ids) {
    char *start = arena_zeroed(test_memory(), ids.count + 1, 12), *end = start;
    for (size_t i = 0; i < ids.count; i++)
        end += sprintf(end, i ? " %d" : "%d", ids.values[i]);
    return start;
}

static inline mmt_status prepare(mmt_text text, text_recipe recipe, mmt_error *error) {
    token_ids ids;
    return text_prepare(&text, &recipe, test_memory(), &ids, error);
}

/* Such as "5 0 12", or else the error's message. */
static inline const char *ids_of(mmt_text text, text_recipe recipe) {
    arena memory = {0};
    mmt_error error;
    token_ids ids;
    const bool done = text_prepare(&text, &recipe, &memory, &ids, &error) == MMT_OK;
    const char *result = done ? spelt(ids) : arena_printf(test_memory(), "%s", error.message);
    arena_free(&memory);
    return result;
}

static inline mmt_text truncated(mmt_text text) {
    text.truncate = true;
    return text;
}

/* `count` copies of `piece`. */
static inline char *repeated(const char *piece, size_t count) {
    char *start = arena_zeroed(test_memory(), count * strlen(piece) + 1, 1), *end = start;
    while (count--)
        end = (char *)copy_to_end(end, piece, strlen(piece) + 1) - 1;
    return start;
}

static inline tokenizer_options options_for(const char *folder, int kind) {
    return (tokenizer_options){
        .folder = folder, .kind = kind, .lowercase = -1, .vocab_size = 1000, .classes = TOKENIZER_CLASSES};
}

static inline mmt_status try_load(tokenizer_options options, mmt_error *error) {
    const tokenizer *words;
    return tokenizer_load(&options, test_memory(), &words, error);
}

static inline text_recipe recipe_for(tokenizer_options options) {
    mmt_error error = {0};
    text_recipe recipe = {.vocab_size = options.vocab_size, .max_tokens = SIZE_MAX};
    assert_ok(tokenizer_load(&options, test_memory(), &recipe.tokenizer, &error));
    return recipe;
}
