/* Byte-level BPE with word endings: NFC, single spaces, lower case, and a word for each match of
 *     <|startoftext|> | <|endoftext|> | 's | 't | 're | 've | 'm | 'll | 'd | letters | a digit | other signs
 */
#include "text/tokenizers/bpe.h"
#include "text/tokenizers/unicode.h"

typedef enum character_class { SPACE, LETTER, NUMBER, SIGN } character_class;

static character_class class_of(int32_t c) {
    if (c < 0x80)
        return is_letter(c) ? LETTER : c == ' ' ? SPACE : is_digit(c) ? NUMBER : SIGN;
    const utf8proc_category_t category = utf8proc_category(c);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
        return LETTER;
    return category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO ? NUMBER : SIGN;
}

static bool normalise(const tokenizer *splitter, byte_span *text, arena *memory) {
    (void)splitter;
    const bool ascii = is_ascii(*text);
    code_points codes;
    if (!code_points_decode(*text, memory, &codes) || (!ascii && !unicode_decompose(&codes, memory)))
        return false;
    if (!ascii)
        unicode_compose(&codes);
    size_t kept = 0;
    for (size_t i = 0; i < codes.count; i++) {
        const int32_t c = codes.values[i];
        if (!is_white_space(c))
            codes.values[kept++] = c;
        else if (!kept || codes.values[kept - 1] != ' ')
            codes.values[kept++] = ' ';
    }
    codes.count = kept;
    return code_points_encode(codes, true, memory, text);
}

/* The size of the first of `choices`, which end with a NULL, that `text` starts with; 0 if there is none. */
static size_t size_of_match(byte_span text, const char *const *choices) {
    for (; *choices; choices++)
        if (span_starts_with(text, *choices))
            return strlen(*choices);
    return 0;
}

/* `text` is not empty. The word may be a space. */
static byte_span take_word(byte_span *text) {
    static const char *const CONTRACTIONS[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d", NULL};
    const byte_span all = *text;
    const size_t contraction = all.data[0] == '\'' ? size_of_match(all, CONTRACTIONS) : 0;
    if (contraction) {
        *text = span_from(all, contraction);
    } else {
        const character_class first = class_of(utf8_take(text));
        for (byte_span ahead = *text; first != NUMBER && ahead.size && class_of(utf8_take(&ahead)) == first;)
            *text = ahead;
    }
    return span_between(all.data, text->data);
}

static bool add_word(const tokenizer *splitter, byte_span word, bpe_scratch *work, id_list *ids) {
    if (!bpe_reserve(work, word.size))
        return false;
    for (size_t i = 0; i < word.size; i++)
        work->symbols[i] = (bpe_symbol){.id = splitter->bpe.byte_ids[i + 1 == word.size][word.data[i]]};
    bpe_merge_word(splitter, work, word.size, ids);
    return true;
}

static mmt_status split(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error) {
    static const char *const MARKERS[] = {"<|startoftext|>", "<|endoftext|>", NULL};
    bpe_scratch work = {.memory = memory};
    while (text.size) {
        /* A marker gets this far if it was typed in capitals. It is split like any text, but on its own. */
        const size_t marker = text.data[0] == '<' ? size_of_match(text, MARKERS) : 0;
        byte_span piece = {text.data, marker};
        if (marker)
            text = span_from(text, marker);
        do {
            const byte_span word = take_word(marker ? &piece : &text);
            if (word.data[0] != ' ' && !add_word(splitter, word, &work, ids))
                return FAIL_MEMORY(error);
        } while (piece.size);
    }
    return MMT_OK;
}

const tokenizer_steps BYTE_BPE_STEPS = {.normalise = normalise, .split = split};
