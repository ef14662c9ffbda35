#include "text/text.h"

#include "base/utf8.h"
#include "text/token_file.h"

enum { MAX_TEXT_BYTES = 4 << 20, MAX_TOKEN_FILE_BYTES = 16 << 20 };

typedef struct cutting {
    bool allowed, done;
} cutting;

static mmt_status id_list_create(id_list *list, size_t capacity, arena *memory, mmt_error *error) {
    *list = (id_list){.values = ARENA_NEW(memory, int32_t, capacity), .capacity = capacity};
    return list->values ? MMT_OK : FAIL_MEMORY(error);
}

static mmt_status check_length(size_t count, size_t limit, cutting *truncate, mmt_error *error) {
    if (count > limit && !truncate->allowed)
        return FAIL(
            error, MMT_ERROR_INPUT,
            "the text has %zu tokens, and the model takes at most %zu; the option \"truncate\" cuts it",
            count, limit);
    truncate->done |= count > limit;
    return MMT_OK;
}

size_t text_find_end(const text_recipe *recipe, token_ids ids) {
    size_t end = 0;
    switch (recipe->end) {
    case END_UNMARKED:
        return ids.count;
    case END_AT_LAST_ID:
        return ids.count ? ids.count - 1 : 0;
    case END_AT_END_ID:
        while (end < ids.count && ids.values[end] != recipe->end_id)
            end++;
        break;
    case END_AT_LARGEST_ID:
        for (size_t i = 0; i < ids.count; i++)
            end = ids.values[i] > ids.values[end] ? i : end;
        break;
    }
    return end;
}

/* What follows the end token is padding. It does not count toward the limit, and cutting never leaves it in
 * the end token's place. */
static mmt_status cut_ids(cutting *truncate, const text_recipe *recipe, arena *memory, token_ids *ids,
                          mmt_error *error) {
    const size_t limit = recipe->max_tokens, end = text_find_end(recipe, *ids);
    const size_t length = size_min(end + 1, ids->count);
    TRY(check_length(length, limit, truncate, error));
    if (limit && end >= limit && end < ids->count) {
        id_list copy;
        TRY(id_list_create(&copy, limit, memory, error));
        memcpy(copy.values, ids->values, limit * sizeof(int32_t));
        copy.values[limit - 1] = ids->values[end];
        ids->values = copy.values;
    }
    ids->count = size_min(length, limit);
    return MMT_OK;
}

static mmt_status drop_all_pads(int32_t pad_id, arena *memory, token_ids *ids, mmt_error *error) {
    id_list values, positions;
    TRY(id_list_create(&values, ids->count, memory, error));
    TRY(id_list_create(&positions, ids->count, memory, error));
    for (size_t i = 0; i < ids->count; i++)
        if (ids->values[i] != pad_id) {
            id_list_add(&values, ids->values[i]);
            id_list_add(&positions, (int32_t)i);
        }
    *ids = (token_ids){.values = values.values, .count = values.count, .positions = positions.values};
    return MMT_OK;
}

static mmt_status pad_ids(const text_recipe *recipe, arena *memory, token_ids *ids, mmt_error *error) {
    if (recipe->pad_id < 0)
        return FAIL(error, MMT_ERROR_SETTING,
                    "this model's texts are padded to %zu ids, and no tokenizer file tells with which: "
                    "give the setting \"pad_id\"",
                    recipe->max_tokens);
    id_list padded;
    TRY(id_list_create(&padded, recipe->max_tokens, memory, error));
    while (padded.count < padded.capacity)
        id_list_add(&padded, padded.count < ids->count ? ids->values[padded.count] : recipe->pad_id);
    *ids = (token_ids){.values = padded.values, .count = padded.count};
    return MMT_OK;
}

/* Masks, cuts and pads the ids. `masked` says that a given mask has been applied to them already. */
static mmt_status fit_ids(bool masked, cutting *truncate, const text_recipe *recipe, arena *memory,
                          token_ids *ids, mmt_error *error) {
    const mask_rule rule = masked ? MASK_AS_GIVEN : recipe->mask;
    if (rule == MASK_TRAILING_PADS || rule == MASK_ALL_PADS)
        while (ids->count && ids->values[ids->count - 1] == recipe->pad_id)
            ids->count--;
    if (ids->count > recipe->max_tokens)
        TRY(cut_ids(truncate, recipe, memory, ids, error));
    if (recipe->fixed_length && ids->count < recipe->max_tokens)
        return pad_ids(recipe, memory, ids, error);
    return rule == MASK_ALL_PADS ? drop_all_pads(recipe->pad_id, memory, ids, error) : MMT_OK;
}

static mmt_status from_ids(const mmt_text *text, cutting *truncate, const text_recipe *recipe, arena *memory,
                           token_ids *ids, mmt_error *error) {
    *ids = (token_ids){.values = text->data, .count = text->size};
    for (size_t i = 0; i < ids->count; i++)
        TRY(id_check_at(ids->values[i], i, recipe->vocab_size, error));
    return fit_ids(false, truncate, recipe, memory, ids, error);
}

static mmt_status from_token_file(byte_span content, const char *name, cutting *truncate,
                                  const text_recipe *recipe, arena *memory, token_ids *ids,
                                  mmt_error *error) {
    if (content.size > MAX_TOKEN_FILE_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "a token file of %zu bytes is larger than the limit of %d",
                    content.size, MAX_TOKEN_FILE_BYTES);
    token_file file = {.vocab_size = recipe->vocab_size, .follow_mask = recipe->mask != MASK_NOTHING};
    TRY(id_list_create(&file.ids, content.size, memory, error));
    TRY(token_file_parse(content, name, &file, error));
    *ids = (token_ids){.values = file.ids.values, .count = file.ids.count};
    return error_at(error, fit_ids(file.masked, truncate, recipe, memory, ids, error), name);
}

static mmt_status check_takes_raw_text(const text_recipe *recipe, mmt_error *error) {
    if (recipe->unusable)
        return FAIL(error, MMT_ERROR_SETTING, "%s", recipe->unusable->message);
    if (!recipe->tokenizer)
        return FAIL(error, MMT_ERROR_SETTING,
                    "the model has no vocabulary, so it needs ids; for raw text, put its vocab.txt or "
                    "tokenizer.json beside it, or give the setting \"vocabulary\"");
    if (tokenizer_describe(recipe->tokenizer)->kind < 0)
        return FAIL(error, MMT_ERROR_SETTING,
                    "nothing says how text is split for this vocabulary; give the setting \"tokenizer\" "
                    "(basic_english or wordpiece), or give ids");
    if (recipe->padding_unknown)
        return FAIL(error, MMT_ERROR_SETTING,
                    "padding changes this model's answers, so raw text needs the length that it was padded "
                    "to in training: give the setting \"pad_to\" (a length, or none), or give ids");
    return MMT_OK;
}

static mmt_status from_raw_text(byte_span text, cutting *truncate, const text_recipe *recipe, arena *memory,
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
    id_list list = {.count = recipe->pad_to ? limit : text.size + 2};
    while (list.capacity < size_min(list.count, limit) || !list.values) { /* a second turn is very rare */
        TRY(id_list_create(&list, size_min(list.count, limit), memory, error));
        TRY(tokenizer_encode(recipe->tokenizer, text, memory, &list, error));
    }
    TRY(check_length(list.count, limit, truncate, error));
    if (list.count > limit && limit && tokenizer_describe(recipe->tokenizer)->closing_id >= 0)
        list.values[limit - 1] = list.last;
    while (list.count < recipe->pad_to)
        id_list_add(&list, recipe->pad_id);
    *ids = (token_ids){.values = list.values, .count = size_min(list.count, limit)};
    return fit_ids(false, truncate, recipe, memory, ids, error);
}

static mmt_status from_any(const mmt_text *text, cutting *truncate, const text_recipe *recipe, arena *memory,
                           token_ids *ids, mmt_error *error) {
    if (!text->data && (text->size || text->kind == MMT_TEXT_TOKEN_FILE))
        return FAIL(error, MMT_ERROR_ARGUMENT, "the text's data is NULL");
    byte_span bytes = {text->data ? text->data : "", text->size};
    switch (text->kind) {
    case MMT_TEXT_IDS:
        return from_ids(text, truncate, recipe, memory, ids, error);
    case MMT_TEXT_UTF8:
        return from_raw_text(bytes, truncate, recipe, memory, ids, error);
    case MMT_TEXT_TOKEN_FILE:
        TRY(file_read(text->data, MAX_TOKEN_FILE_BYTES, memory, &bytes, error));
        return from_token_file(bytes, text->data, truncate, recipe, memory, ids, error);
    case MMT_TEXT_TOKEN_BYTES:
        return from_token_file(bytes, NULL, truncate, recipe, memory, ids, error);
    default:
        return FAIL(error, MMT_ERROR_ARGUMENT, "%d is not a kind of text", (int)text->kind);
    }
}

mmt_status text_prepare(const mmt_text *text, const text_recipe *recipe, arena *memory, token_ids *ids,
                        mmt_error *error) {
    cutting truncate = {.allowed = text->truncate};
    TRY(from_any(text, &truncate, recipe, memory, ids, error));
    ids->cut = truncate.done;
    return MMT_OK;
}
