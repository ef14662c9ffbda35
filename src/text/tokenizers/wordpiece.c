/* WordPiece, as Hugging Face's BertNormalizer, BertPreTokenizer and WordPiece compute it. */
#include "text/tokenizers/steps.h"
#include "text/tokenizers/unicode.h"

static bool is_dropped(int32_t c) {
    enum { REPLACEMENT_CHARACTER = 0xFFFD };
    if (c < 0xA0)
        return c >= 0x7F || (c < ' ' && c != '\t' && c != '\n' && c != '\r');
    const utf8proc_category_t category = utf8proc_category(c);
    return category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO || c == REPLACEMENT_CHARACTER;
}

/* Hugging Face starts the last block but one at U+2B920, where the original code has U+2B820. */
static bool is_ideograph(int32_t c) {
    static const code_range BLOCKS[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                        {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                        {0x2F800, 0x2FA1F}};
    return in_ranges(c, BLOCKS, COUNT_OF(BLOCKS));
}

/* In ASCII, symbols such as $ count too. */
static bool is_punctuation(int32_t c) {
    if (c < 0x80)
        return c > ' ' && !is_letter(c) && !is_digit(c);
    const utf8proc_category_t category = utf8proc_category(c);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

static bool normalise_ascii(bool lowercase, byte_span *text, arena *memory) {
    uint8_t *start = arena_alloc(memory, text->size, 1), *end = start;
    if (!start)
        return false;
    for (size_t i = 0; i < text->size; i++) {
        const uint8_t c = lowercase ? lower_ascii(text->data[i]) : text->data[i];
        if (!is_dropped(c))
            *end++ = c < ' ' ? ' ' : c;
    }
    *text = span_between(start, end);
    return true;
}

static bool strip_accents(code_points *codes, arena *memory) {
    if (!unicode_decompose(codes, memory))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < codes->count; i++)
        if (codes->values[i] < 0x80 || utf8proc_category(codes->values[i]) != UTF8PROC_CATEGORY_MN)
            codes->values[kept++] = codes->values[i];
    codes->count = kept;
    return true;
}

static bool normalise(const tokenizer *splitter, byte_span *text, arena *memory) {
    if (is_ascii(*text))
        return normalise_ascii(splitter->info.lowercase, text, memory);
    /* An ideograph takes three bytes or more, which leaves room for its two spaces. */
    code_points codes = {ARENA_NEW(memory, int32_t, text->size), 0};
    if (!codes.values)
        return false;
    while (text->size) {
        const int32_t c = utf8_take(text);
        if (splitter->split_ideographs && is_ideograph(c)) {
            codes.values[codes.count++] = ' ';
            codes.values[codes.count++] = c;
            codes.values[codes.count++] = ' ';
        } else if (!is_dropped(c)) {
            codes.values[codes.count++] = is_white_space(c) ? ' ' : c;
        }
    }
    if (splitter->strip_accents && !strip_accents(&codes, memory))
        return false;
    return code_points_encode(codes, splitter->info.lowercase, memory, text);
}

/* The longest token that `text` starts with, and that is longer than `least` bytes. -1 if there is none. */
static int32_t longest_token(const vocabulary *vocab, byte_span text, size_t least, size_t *size) {
    for (*size = size_min(text.size, vocab->longest); *size > least; --*size) {
        if (*size < text.size && (text.data[*size] & 0xC0) == 0x80)
            continue; /* inside a character */
        const int32_t id = table_get(&vocab->ids, (byte_span){text.data, *size});
        if (id >= 0)
            return id;
    }
    return -1;
}

/* Pieces after the first are spelt with "##" before them, which is written over bytes that are done with. */
static bool add_pieces(const vocabulary *vocab, byte_span word, id_list *ids) {
    enum { PREFIX = 2 };
    uint8_t buffer[PREFIX + 4 * LONGEST_WORD];
    uint8_t *at = memcpy(buffer + PREFIX, word.data, word.size);
    const uint8_t *end = at + word.size;
    for (size_t prefix = 0, size; at < end; prefix = PREFIX) {
        at[-2] = at[-1] = '#';
        const int32_t id = longest_token(vocab, span_between(at - prefix, end), prefix, &size);
        if (id < 0)
            return false;
        id_list_add(ids, id);
        at += size - prefix;
    }
    return true;
}

static void add_word(const tokenizer *splitter, byte_span word, size_t characters, id_list *ids) {
    const size_t before = ids->count;
    if (characters > LONGEST_WORD || (characters && !add_pieces(&splitter->vocab, word, ids))) {
        ids->count = before;
        id_list_add(ids, splitter->unknown_id);
    }
}

static mmt_status split(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error) {
    (void)memory, (void)error;
    const uint8_t *start = text.data;
    size_t characters = 0;
    while (text.size) {
        const uint8_t *here = text.data;
        const int32_t c = utf8_take(&text);
        if (c != ' ' && !is_punctuation(c)) {
            characters++;
            continue;
        }
        add_word(splitter, span_between(start, here), characters, ids);
        if (c != ' ')
            add_word(splitter, span_between(here, text.data), 1, ids);
        start = text.data;
        characters = 0;
    }
    add_word(splitter, span_between(start, text.data), characters, ids);
    return MMT_OK;
}

const tokenizer_steps WORDPIECE_STEPS = {.normalise = normalise, .split = split};
