#include "text/text.h"

#include "base/utf8.h"
#include "text/token_file.h"
#include "text/tokenizer.h"

enum { MAX_TEXT_BYTES = 4 << 20, MAX_TOKEN_FILE_BYTES = 16 << 20 };

static mmt_status id_list_create(id_list *list, size_t capacity, arena *memory, mmt_error *error) {
    *list = (id_list){.values = ARENA_NEW(memory, int32_t, capacity), .capacity = capacity};
    return list->values ? MMT_OK : FAIL_MEMORY(error);
}

static mmt_status check_length(size_t count, size_t limit, bool truncate, mmt_error *error) {
    if (count > limit && !truncate)
        return FAIL(error, MMT_ERROR_INPUT,
                    "the text has %zu tokens, and the model takes at most %zu; --truncate cuts it", count,
                    limit);
    return MMT_OK;
}

static token_ids cut(id_list list, size_t limit, bool keep_last) {
    if (list.count > limit && limit && keep_last)
        list.values[limit - 1] = list.last;
    return (token_ids){list.values, size_min(list.count, limit)};
}

static mmt_status from_ids(const mmt_text *text, const text_recipe *recipe, arena *memory, token_ids *ids,
                           mmt_error *error) {
    const int32_t *given = text->data;
    const size_t limit = recipe->max_tokens;
    TRY(check_length(text->size, limit, text->truncate, error));
    for (size_t i = 0; i < text->size; i++)
        TRY(id_check_at(given[i], i, recipe->vocab_size, error));
    *ids = (token_ids){given, size_min(text->size, limit)};
    if (text->size <= limit || !recipe->ids_end_special)
        return MMT_OK;
    id_list copy;
    TRY(id_list_create(&copy, limit, memory, error));
    for (size_t i = 0; i < text->size; i++)
        id_list_add(&copy, given[i]);
    *ids = cut(copy, limit, true);
    return MMT_OK;
}

static mmt_status from_token_file(byte_span content, const char *name, bool truncate,
                                  const text_recipe *recipe, arena *memory, token_ids *ids,
                                  mmt_error *error) {
    if (content.size > MAX_TOKEN_FILE_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "a token file of %zu bytes is larger than the limit of %d",
                    content.size, MAX_TOKEN_FILE_BYTES);
    id_list list;
    TRY(id_list_create(&list, size_min(recipe->max_tokens, content.size), memory, error));
    TRY(token_file_parse(content, name, recipe, &list, error));
    TRY(error_at(error, check_length(list.count, recipe->max_tokens, truncate, error), name));
    *ids = cut(list, recipe->max_tokens, recipe->ids_end_special);
    return MMT_OK;
}

static mmt_status check_takes_raw_text(const text_recipe *recipe, mmt_error *error) {
    if (!recipe->tokenizer)
        return FAIL(error, MMT_ERROR_SETTING,
                    "the model has no vocabulary, so it needs ids; for raw text, put its vocab.txt or "
                    "tokenizer.json beside it, or give --vocabulary FILE");
    if (recipe->tokenizer->info.kind < 0)
        return FAIL(error, MMT_ERROR_SETTING,
                    "nothing says how text is split for this vocabulary; give --tokenizer basic_english or "
                    "wordpiece (the setting \"tokenizer\"), or give ids");
    if (recipe->padding_unknown)
        return FAIL(error, MMT_ERROR_SETTING,
                    "padding changes this model's answers, so raw text needs the length that it was padded "
                    "to in training: give --pad-to N|none (the setting \"pad_to\"), or give ids");
    return MMT_OK;
}

static mmt_status from_raw_text(byte_span text, bool truncate, const text_recipe *recipe, arena *memory,
                                token_ids *ids, mmt_error *error) {
    TRY(check_takes_raw_text(recipe, error));
    if (text.size > MAX_TEXT_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "a text of %zu bytes is larger than the limit of %d", text.size,
                    MAX_TEXT_BYTES);
    const size_t valid = utf8_valid_length(text);
    if (valid < text.size)
        return FAIL(error, MMT_ERROR_INPUT, "the text is not UTF-8: byte %zu is 0x%02X", valid + 1,
                    text.data[valid]);
    const size_t limit = recipe->pad_to ? recipe->pad_to : recipe->max_tokens;
    id_list list;
    TRY(id_list_create(&list, recipe->pad_to ? limit : size_min(limit, most_tokens(text)), memory, error));
    TRY(tokenizer_encode(recipe->tokenizer, text, memory, &list, error));
    TRY(check_length(list.count, limit, truncate, error));
    while (list.count < recipe->pad_to)
        id_list_add(&list, recipe->pad_id);
    *ids = cut(list, limit, recipe->tokenizer->closing_id >= 0);
    return MMT_OK;
}

mmt_status text_prepare(const mmt_text *text, const text_recipe *recipe, arena *memory, token_ids *ids,
                        mmt_error *error) {
    if (!text->data && (text->size || text->kind == MMT_TEXT_TOKEN_FILE))
        return FAIL(error, MMT_ERROR_ARGUMENT, "the text's data is NULL");
    byte_span bytes = {text->data ? text->data : "", text->size};
    switch (text->kind) {
    case MMT_TEXT_IDS:
        return from_ids(text, recipe, memory, ids, error);
    case MMT_TEXT_UTF8:
        return from_raw_text(bytes, text->truncate, recipe, memory, ids, error);
    case MMT_TEXT_TOKEN_FILE:
        TRY(file_read(text->data, MAX_TOKEN_FILE_BYTES, memory, &bytes, error));
        return from_token_file(bytes, text->data, text->truncate, recipe, memory, ids, error);
    case MMT_TEXT_TOKEN_BYTES:
        return from_token_file(bytes, NULL, text->truncate, recipe, memory, ids, error);
    case MMT_TEXT_NONE:
        return FAIL(error, MMT_ERROR_INPUT, "the model needs a text, which may be empty");
    default:
        return FAIL(error, MMT_ERROR_ARGUMENT, "%d is not a kind of text", (int)text->kind);
    }
}
