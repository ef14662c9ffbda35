#include "text/vocabulary.h"

#include "text/json_table.h"

enum { MAX_ENTRIES = 1 << 22 };

typedef struct entry_list {
    const text_file *file;
    arena *scratch;
    size_t rows;
    vocabulary_entry *entries; /* those that fit the embedding */
    size_t count, capacity;
    size_t id_count; /* 1 + the largest id, fitting or not */
} entry_list;

static mmt_status add_entry(entry_list *list, byte_span token, size_t id, mmt_error *error) {
    list->id_count = size_max(list->id_count, size_add(id, 1));
    if (id >= list->rows)
        return MMT_OK;
    if (size_max(id, list->count) >= MAX_ENTRIES)
        return FAIL(error, MMT_ERROR_LIMIT, "%s: more entries than the limit of %d", list->file->name,
                    MAX_ENTRIES);
    if (list->count == list->capacity)
        list->entries =
            arena_grow(list->scratch, list->entries, &list->capacity, list->count + 1, sizeof *list->entries);
    if (!list->entries)
        return FAIL_MEMORY(error);
    list->entries[list->count++] = (vocabulary_entry){token.data, (uint32_t)token.size, (uint32_t)id};
    return MMT_OK;
}

/* A spreadsheet writes , as "," and " as """". No tokenizer here makes a token that looks like those. */
static bool unquote(byte_span *token, arena *scratch) {
    if (token->size < 3 || token->data[0] != '"' || token->data[token->size - 1] != '"')
        return true;
    uint8_t *start = arena_alloc(scratch, token->size, 1), *end = start;
    if (!start)
        return false;
    for (size_t i = 1; i < token->size - 1; i++) {
        if (token->data[i] == '"' && (++i == token->size - 1 || token->data[i] != '"'))
            return true;
        *end++ = token->data[i];
    }
    *token = span_between(start, end);
    return true;
}

/* An empty line keeps its id, but those at the end are no entries. */
static mmt_status read_lines(entry_list *list, byte_span text, mmt_error *error) {
    for (size_t id = 0; text.size; id++) {
        byte_span token = span_trim(span_take_line(&text));
        if (!unquote(&token, list->scratch))
            return FAIL_MEMORY(error);
        if (token.size)
            TRY(add_entry(list, token, id, error));
    }
    return MMT_OK;
}

static mmt_status read_json(entry_list *list, byte_span text, mmt_error *error) {
    json_cursor json = {list->file, text, list->scratch, error};
    const bool object = !json_take(&json, '[');
    if (object)
        TRY(json_expect(&json, '{'));
    for (size_t index = 0; !json_take(&json, object ? '}' : ']'); index++) {
        byte_span token;
        size_t id = index;
        if (index)
            TRY(json_expect(&json, ','));
        TRY(json_take_string(&json, &token));
        if (object) {
            TRY(json_expect(&json, ':'));
            TRY(json_take_id(&json, &id));
        }
        TRY(add_entry(list, token, id, error));
    }
    const byte_span after = span_trim(json.rest);
    if (after.size)
        return FAIL_AT(list->file, after.data, error, MMT_ERROR_FORMAT, "text after the end of the JSON");
    return MMT_OK;
}

static bool reserve(vocabulary *vocab, size_t count, arena *memory) {
    if (count <= vocab->count)
        return true;
    vocab->tokens = arena_grow(memory, vocab->tokens, &vocab->capacity, count, sizeof *vocab->tokens);
    while (vocab->tokens && vocab->count < count)
        vocab->tokens[vocab->count++] = (byte_span){0};
    return vocab->tokens;
}

const char *vocabulary_name(vocabulary *vocab, size_t id, byte_span token, arena *memory) {
    if (!reserve(vocab, id + 1, memory))
        return NULL;
    const char *copy = arena_string(memory, (const char *)token.data, token.size);
    vocab->tokens[id] = (byte_span){(const uint8_t *)copy, copy ? token.size : 0};
    return copy;
}

mmt_status vocabulary_begin(vocabulary *vocab, const char *name, size_t count, size_t id_count, size_t rows,
                            arena *memory, mmt_error *error) {
    if (id_count > rows)
        return FAIL(error, MMT_ERROR_SETTING,
                    "%s: the vocabulary has %zu entries, and the model's embedding only %zu rows", name,
                    id_count, rows);
    if (!count)
        return FAIL(error, MMT_ERROR_FORMAT, "%s: the vocabulary is empty", name);
    if (count > MAX_ENTRIES)
        return FAIL(error, MMT_ERROR_LIMIT, "%s: more entries than the limit of %d", name, MAX_ENTRIES);
    *vocab = (vocabulary){0};
    return table_create(&vocab->ids, count, memory) && reserve(vocab, id_count, memory) ? MMT_OK
                                                                                        : FAIL_MEMORY(error);
}

mmt_status vocabulary_fill(vocabulary *vocab, const char *name, const vocabulary_entry *entries, size_t count,
                           arena *memory, mmt_error *error) {
    enum { AHEAD = 16 }; /* a large table does not fit the cache */
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += entries[i].size + 1;
    char *copy = arena_alloc(memory, bytes, 1);
    if (!copy)
        return FAIL_MEMORY(error);
    for (const vocabulary_entry *item = entries, *end = item + count; item < end; copy += item++->size + 1) {
        const byte_span token = {item->token, item->size};
        if (end - item > AHEAD)
            table_expect(&vocab->ids, (byte_span){item[AHEAD].token, item[AHEAD].size});
        if (vocab->tokens[item->id].data)
            return FAIL(error, MMT_ERROR_FORMAT, "%s: \"%.60s\" and \"%.*s\" both have the id %u", name,
                        (const char *)vocab->tokens[item->id].data, SHOWN(token), item->id);
        *(char *)copy_to_end(copy, token.data, token.size) = '\0';
        vocab->tokens[item->id] = (byte_span){(const uint8_t *)copy, token.size};
        table_put(&vocab->ids, vocab->tokens[item->id], (int32_t)item->id);
        vocab->longest = size_max(vocab->longest, token.size);
    }
    return MMT_OK;
}

mmt_status vocabulary_read(const text_file *file, byte_span text, size_t rows, arena *memory, arena *scratch,
                           vocabulary *vocab, mmt_error *error) {
    entry_list list = {.file = file, .scratch = scratch, .rows = rows};
    TRY(json_layout_of(text) == NOT_JSON ? read_lines(&list, text, error) : read_json(&list, text, error));
    TRY(vocabulary_begin(vocab, file->name, list.count, list.id_count, rows, memory, error));
    return vocabulary_fill(vocab, file->name, list.entries, list.count, memory, error);
}
