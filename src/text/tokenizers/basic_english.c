/* torchtext's basic_english. Its chain of replacements comes to this: lowercase, delete double quotes, and
 * split at white space, colons, semicolons and "<br />", and round each of ' . , ( ) ! ? */
#include "text/tokenizers/steps.h"
#include "text/tokenizers/unicode.h"

static bool normalise(const tokenizer *splitter, byte_span *text, arena *memory) {
    (void)splitter;
    if (!is_ascii(*text)) {
        code_points codes;
        if (!code_points_decode(*text, memory, &codes))
            return false;
        unicode_lower_final_sigmas(codes);
        if (!code_points_encode(codes, true, memory, text))
            return false;
    }
    uint8_t *start = arena_alloc(memory, text->size, 1), *end = start;
    if (!start)
        return false;
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '"')
            *end++ = lower_ascii(text->data[i]);
    *text = span_between(start, end);
    return true;
}

static mmt_status add_word(const tokenizer *splitter, byte_span word, id_list *ids, mmt_error *error) {
    if (!word.size)
        return MMT_OK;
    const int32_t id = table_get(&splitter->vocab.ids, word);
    if (id < 0 && splitter->unknown_id < 0)
        return FAIL(error, MMT_ERROR_INPUT, "\"%.*s\" is not in the vocabulary, which has no <unk>",
                    SHOWN(word));
    id_list_add(ids, id < 0 ? splitter->unknown_id : id);
    return MMT_OK;
}

static bool stands_alone(int32_t c) {
    return c == '\'' || c == '.' || c == ',' || c == '(' || c == ')' || c == '!' || c == '?';
}

/* Python counts U+001C to U+001F as white space too. */
static bool separates(int32_t c) {
    return (c >= 0x1C && c <= ' ') || c == ':' || c == ';' || is_white_space(c);
}

static mmt_status split(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error) {
    static const char LINE_BREAK[] = "<br />";
    (void)memory;
    const uint8_t *start = text.data;
    while (text.size) {
        const byte_span here = text;
        const int32_t c = utf8_take(&text);
        if (is_letter(c))
            continue;
        if (span_starts_with(here, LINE_BREAK))
            text = span_from(here, strlen(LINE_BREAK));
        else if (!separates(c) && !stands_alone(c))
            continue;
        TRY(add_word(splitter, span_between(start, here.data), ids, error));
        if (stands_alone(c))
            TRY(add_word(splitter, span_between(here.data, text.data), ids, error));
        start = text.data;
    }
    return add_word(splitter, span_between(start, text.data), ids, error);
}

const tokenizer_steps BASIC_ENGLISH_STEPS = {.normalise = normalise, .split = split};
