/* What Hugging Face's files say about a tokenizer, read as transformers reads them. */
#pragma once

#include "base/json.h"
#include "text/tokenizers/steps.h"

/* Each file is NULL where it is absent. */
typedef struct description {
    json_t *pipeline;    /* the outline of tokenizer.json */
    json_t *config;      /* tokenizer_config.json */
    json_t *special_map; /* special_tokens_map.json, of older versions */
    json_t *added;       /* added_tokens.json, likewise */
    size_t rows;         /* of the embedding */
    const tokenizer_class *classes;
} description;

/* The class that the config names, or NULL if it names none that is accepted. */
const tokenizer_class *description_class(const description *files);

/* Leaves *kind as it is if the files don't say. */
mmt_status description_kind(const description *files, int *kind, mmt_error *error);

/* Whether the usual names, such as [CLS], hold where the files give none. A tokenizer.json that no class of
 * transformers wraps says everything itself. */
bool description_has_defaults(const description *files);

/* For all kinds but basic_english: refuses what is not supported, and sets the switches. `lowercase` is the
 * option. */
mmt_status description_apply(const description *files, int lowercase, tokenizer *splitter, mmt_error *error);

/* Then finds the added tokens, and the unknown, opening and closing ones. */
mmt_status special_tokens_load(const description *files, tokenizer *splitter, arena *memory, arena *scratch,
                               mmt_error *error);

/* The value at a path such as "model.merges.0"; NULL if there is none, or it is null. */
json_t *json_at(json_t *root, const char *path);
bool json_says(json_t *root, const char *path, const char *text);
