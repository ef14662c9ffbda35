/* SentencePiece's BPE model, as Hugging Face's tokenizers run it: the whole text is one word of characters,
 * with a sign for each space. A character that is no piece becomes its bytes. */
#include "text/tokenizers/bpe.h"
#include "text/tokenizers/unicode.h"

static bool normalise(const tokenizer *splitter, byte_span *text, arena *memory) {
    enum { SPACE_SIGN_CODE = 0x2581 };
    code_points codes;
    if (!code_points_decode(*text, memory, &codes))
        return false;
    for (size_t i = 0; i < codes.count; i++)
        codes.values[i] = codes.values[i] == ' ' ? SPACE_SIGN_CODE : codes.values[i];
    return code_points_encode(codes, splitter->info.lowercase, memory, text);
}

static mmt_status split(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error) {
    bpe_scratch work = {.memory = memory};
    if (!text.size)
        return MMT_OK;
    if (!bpe_reserve(&work, text.size))
        return FAIL_MEMORY(error);
    size_t count = 0;
    while (text.size) {
        const uint8_t *start = text.data;
        utf8_take(&text);
        const int32_t id = table_get(&splitter->vocab.ids, span_between(start, text.data));
        if (id >= 0)
            work.symbols[count++].id = id;
        for (; id < 0 && start < text.data; start++)
            work.symbols[count++].id = splitter->bpe.byte_ids[0][*start];
    }
    bpe_merge_word(splitter, &work, count, ids);
    return MMT_OK;
}

const tokenizer_steps PIECE_BPE_STEPS = {.normalise = normalise, .split = split};
