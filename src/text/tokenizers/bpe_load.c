#include "text/json_table.h"
#include "text/tokenizers/bpe.h"
#include "text/tokenizers/unicode.h"

typedef struct merge_list {
    const vocabulary *vocab;
    const text_file *file;
    arena *scratch;
    uint8_t *joined; /* [vocab->longest] */
    bpe_merge *merges;
    size_t count, capacity;
} merge_list;

static mmt_status add_merge(merge_list *list, byte_span left, byte_span right, const uint8_t *place,
                            mmt_error *error) {
    const table *ids = &list->vocab->ids;
    bpe_merge merge = {{table_get(ids, left), table_get(ids, right)}, -1};
    if (left.size + right.size <= list->vocab->longest) {
        memcpy(list->joined, left.data, left.size);
        memcpy(list->joined + left.size, right.data, right.size);
        merge.result = table_get(ids, (byte_span){list->joined, left.size + right.size});
    }
    if (merge.pair[0] < 0 || merge.pair[1] < 0 || merge.result < 0)
        return FAIL_AT(list->file, place, error, MMT_ERROR_FORMAT,
                       "the merge \"%.*s %.*s\" needs a token that is not in the vocabulary", SHOWN(left),
                       SHOWN(right));
    list->merges = arena_grow(list->scratch, list->merges, &list->capacity, list->count + 1, sizeof merge);
    if (!list->merges)
        return FAIL_MEMORY(error);
    list->merges[list->count++] = merge;
    return MMT_OK;
}

static mmt_status add_spaced(merge_list *list, byte_span pair, const uint8_t *place, mmt_error *error) {
    const uint8_t *space = memchr(pair.data, ' ', pair.size);
    if (!space)
        return FAIL_AT(list->file, place, error, MMT_ERROR_FORMAT,
                       "a merge is two tokens with a space between them, not \"%.*s\"", SHOWN(pair));
    return add_merge(list, span_between(pair.data, space), span_between(space + 1, pair.data + pair.size),
                     place, error);
}

static mmt_status read_lines(merge_list *list, byte_span text, mmt_error *error) {
    while (text.size) {
        const byte_span line = span_trim(span_take_line(&text));
        if (line.size && !span_starts_with(line, "#version"))
            TRY(add_spaced(list, line, line.data, error));
    }
    return MMT_OK;
}

/* Each merge is "a b", or in newer files ["a", "b"]. */
static mmt_status read_json(merge_list *list, byte_span text, mmt_error *error) {
    json_cursor json = {list->file, text, list->scratch, error};
    TRY(json_expect(&json, '['));
    while (!json_take(&json, ']')) {
        byte_span left, right;
        if (list->count)
            TRY(json_expect(&json, ','));
        const bool pair = json_take(&json, '[');
        TRY(json_take_string(&json, &left));
        if (!pair) {
            TRY(add_spaced(list, left, json.rest.data, error));
            continue;
        }
        TRY(json_expect(&json, ','));
        TRY(json_take_string(&json, &right));
        TRY(json_expect(&json, ']'));
        TRY(add_merge(list, left, right, json.rest.data, error));
    }
    return MMT_OK;
}

/* A byte is spelt as itself where Latin-1 shows it, and the others in turn as U+0100 and on. */
static void find_byte_ids(tokenizer *splitter) {
    static const char END_OF_WORD[] = "</w>";
    int32_t stand_in = 0x100;
    for (int32_t byte = 0; byte < 256; byte++) {
        const bool shows = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        uint8_t token[2 + sizeof END_OF_WORD];
        const size_t size = (size_t)utf8proc_encode_char(shows ? byte : stand_in++, token);
        memcpy(token + size, END_OF_WORD, sizeof END_OF_WORD);
        for (size_t ends = 0; ends < 2; ends++) {
            const int32_t id =
                table_get(&splitter->vocab.ids, (byte_span){token, size + ends * strlen(END_OF_WORD)});
            splitter->bpe.byte_ids[ends][byte] = id < 0 ? splitter->unknown_id : id;
        }
    }
}

mmt_status bpe_load(tokenizer *splitter, const text_file *file, byte_span list, bool json, arena *memory,
                    arena *scratch, mmt_error *error) {
    merge_list found = {&splitter->vocab, file, scratch,
                        .joined = arena_alloc(scratch, splitter->vocab.longest, 1)};
    if (!found.joined)
        return FAIL_MEMORY(error);
    TRY(json ? read_json(&found, list, error) : read_lines(&found, list, error));
    if (!found.count)
        return FAIL(error, MMT_ERROR_FORMAT, "%s: holds no merges", file->name);
    bpe_merge *merges = ARENA_NEW(memory, bpe_merge, found.count);
    if (!merges || !table_create(&splitter->bpe.ranks, found.count, memory))
        return FAIL_MEMORY(error);
    for (size_t rank = 0; rank < found.count; rank++) {
        merges[rank] = found.merges[rank];
        table_put(&splitter->bpe.ranks, (byte_span){(const uint8_t *)merges[rank].pair, sizeof merges->pair},
                  (int32_t)rank);
    }
    splitter->bpe.merges = merges;
    if (splitter->info.kind == TOKENIZER_BYTE_BPE)
        find_byte_ids(splitter);
    return MMT_OK;
}
