/* The order of the steps, as in Hugging Face's tokenizers: added tokens, normalise, added tokens, split. */
#include "text/tokenizers/steps.h"

typedef struct added_match {
    byte_span before;
    int32_t id; /* -1 at the end of the text */
} added_match;

/* Takes the leftmost added token off `text`, the longest if several start there, with all before it. */
static added_match take_added(const added_tokens *added, byte_span *text) {
    const byte_span all = *text;
    for (size_t at = 0; added->longest && at < all.size; at++) {
        if (!added->starts[all.data[at]])
            continue;
        for (size_t size = size_min(added->longest, all.size - at); size; size--) {
            const int32_t id =
                added->sizes[size] ? table_get(&added->ids, (byte_span){all.data + at, size}) : -1;
            if (id >= 0) {
                *text = span_from(all, at + size);
                return (added_match){{all.data, at}, id};
            }
        }
    }
    *text = span_from(all, all.size);
    return (added_match){all, -1};
}

static void add_if_any(id_list *ids, int32_t id) {
    if (id >= 0)
        id_list_add(ids, id);
}

const tokenizer_steps *tokenizer_steps_of(const tokenizer *splitter) {
    static const tokenizer_steps *const STEPS[] = {
        [TOKENIZER_BASIC_ENGLISH] = &BASIC_ENGLISH_STEPS, [TOKENIZER_WORDPIECE] = &WORDPIECE_STEPS,
        [TOKENIZER_BYTE_BPE] = &BYTE_BPE_STEPS,           [TOKENIZER_UNIGRAM] = &UNIGRAM_STEPS,
        [TOKENIZER_BARE_UNIGRAM] = &BARE_UNIGRAM_STEPS,   [TOKENIZER_PIECE_BPE] = &PIECE_BPE_STEPS};
    return STEPS[splitter->info.kind];
}

mmt_status tokenizer_encode(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                            mmt_error *error) {
    const tokenizer_steps *steps = tokenizer_steps_of(splitter);
    if (steps->begin && !steps->begin(&text, memory))
        return FAIL_MEMORY(error);
    add_if_any(ids, splitter->opening_id);
    while (text.size) {
        added_match raw = take_added(&splitter->added_raw, &text);
        if (raw.before.size && !steps->normalise(splitter, &raw.before, memory))
            return FAIL_MEMORY(error);
        while (raw.before.size) {
            const added_match normal = take_added(&splitter->added_normal, &raw.before);
            TRY(steps->split(splitter, normal.before, memory, ids, error));
            add_if_any(ids, normal.id);
        }
        add_if_any(ids, raw.id);
    }
    if (!(steps->closes_once && ids->count && ids->last == splitter->info.closing_id))
        add_if_any(ids, splitter->info.closing_id);
    return MMT_OK;
}
