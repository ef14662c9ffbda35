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

static bool find_bytes_before_spaces(tokenizer *splitter, arena *memory) {
    (void)memory;
    for (size_t id = 0; id < splitter->vocab.count; id++) {
        const byte_span token = splitter->vocab.tokens[id];
        for (size_t at = 1; at < token.size; at++)
            if (token.data[at] == (uint8_t)SPACE_SIGN[0] &&
                span_starts_with(span_from(token, at), SPACE_SIGN))
                splitter->bpe.before_space[token.data[at - 1]] = true;
    }
    return true;
}

/* Where no piece could join a space sign to what comes before it, the two sides are merged apart. That gives
 * the same ids sooner. */
static mmt_status split(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error) {
    bpe_scratch work = {memory, .text = text.data};
    if (!bpe_reserve(&work, text.size + 1))
        return FAIL_MEMORY(error);
    for (size_t count = 0; text.size;) {
        const byte_span character = take_character(&text);
        const int32_t id = table_get(&splitter->vocab.ids, character);
        if (id >= 0)
            work.symbols[count++] =
                (bpe_symbol){id, (uint32_t)(character.data - work.text), .size = (uint32_t)character.size};
        for (size_t i = 0; id < 0 && i < character.size; i++)
            work.symbols[count++] = (bpe_symbol){.id = splitter->bpe.byte_ids[0][character.data[i]]};
        if (!text.size ||
            (id >= 0 && span_starts_with(text, SPACE_SIGN) && !splitter->bpe.before_space[text.data[-1]])) {
            bpe_merge_word(splitter, &work, count, ids);
            count = 0;
        }
    }
    return MMT_OK;
}

const tokenizer_steps PIECE_BPE_STEPS = {normalise, split, .prepare = find_bytes_before_spaces};
