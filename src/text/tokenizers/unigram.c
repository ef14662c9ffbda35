/* SentencePiece's Unigram model: of all ways to split a text into pieces, the one with the best sum of
 * scores. */
#include "text/tokenizers/steps.h"
#include "text/tokenizers/unicode.h"

#include <math.h>

enum { UNKNOWN_PENALTY = 10, SIGN_SIZE = sizeof SPACE_SIGN - 1 };

/* The best way to reach one place in the text. */
typedef struct path_end {
    double score;
    uint32_t size; /* of its last piece; 0 until there is a way */
    int32_t id;
} path_end;

/* Memory that is kept from one word to the next. */
typedef struct growing {
    arena *memory;
    uint8_t *data;
    size_t size, capacity;
    bool exhausted;
} growing;

static inline void *reserve(growing *out, size_t more) {
    if (!out->exhausted && out->size + more >= out->capacity) {
        uint8_t *data = arena_grow(out->memory, out->data, &out->capacity, out->size + more + 1, 1);
        out->exhausted = !data;
        out->data = data ? data : out->data;
    }
    return out->exhausted ? NULL : out->data + out->size;
}

static inline void append(growing *out, byte_span bytes) {
    if (reserve(out, bytes.size))
        out->size =
            (size_t)((uint8_t *)copy_to_end(out->data + out->size, bytes.data, bytes.size) - out->data);
}

/* The hash of a string, from that of all but its last character. The empty string's is 1. */
static uint64_t extend_hash(uint64_t hash, int32_t code) {
    return (hash + (uint64_t)code) * 0x9E3779B97F4A7C15U;
}

enum { MAY_BE_PIECE = 1, MAY_BEGIN_PIECE = 2 };

/* The hints save most searches of the vocabulary. Where two strings share a place, that costs only time. */
static bool make_hints(tokenizer *splitter, arena *memory) {
    enum { PLACES_A_PIECE = 4 };
    piece_model *model = &splitter->pieces;
    model->shift = (unsigned)__builtin_clzll(PLACES_A_PIECE * model->count);
    if (!(model->hints = arena_zeroed(memory, (UINT64_MAX >> model->shift) + 1, 1)))
        return false;
    for (size_t id = 0; id < model->count; id++) {
        uint64_t hash = 1;
        for (byte_span rest = splitter->vocab.tokens[id]; rest.size;) {
            hash = extend_hash(hash, utf8_take(&rest));
            model->hints[hash >> model->shift] |= rest.size ? MAY_BEGIN_PIECE : MAY_BE_PIECE;
        }
    }
    return true;
}

/* SentencePiece keeps its sums in floats, and Hugging Face's tokenizers keeps them in doubles. The rounding
 * decides between paths whose scores nearly tie. */
static void offer(path_end *end, double score, size_t size, int32_t id, bool in_floats) {
    score = in_floats ? (float)score : score;
    if (!end->size || score > end->score)
        *end = (path_end){score, (uint32_t)size, id};
}

static void find_best_paths(const tokenizer *splitter, byte_span text, path_end *ends) {
    const piece_model *model = &splitter->pieces;
    const bool in_floats = splitter->info.kind == TOKENIZER_BARE_UNIGRAM;
    memset(ends, 0, (text.size + 1) * sizeof *ends);
    for (byte_span rest = text; rest.size;) {
        path_end *start = ends + (text.size - rest.size);
        byte_span ahead = rest;
        const byte_span first = take_character(&rest);
        bool known = false;
        uint64_t hash = 1;
        for (unsigned hint = MAY_BEGIN_PIECE; ahead.size && hint & MAY_BEGIN_PIECE;) {
            hash = extend_hash(hash, utf8_take(&ahead));
            const size_t size = (size_t)(ahead.data - first.data);
            hint = size <= splitter->vocab.longest ? model->hints[hash >> model->shift] : 0;
            const int32_t id =
                hint & MAY_BE_PIECE ? table_get(&splitter->vocab.ids, (byte_span){first.data, size}) : -1;
            if (id < 0 || isnan(model->scores[id]))
                continue;
            known |= size == first.size;
            offer(start + size, start->score + model->scores[id], size, id, in_floats);
        }
        if (!known)
            offer(start + first.size, start->score + (model->least_score - UNKNOWN_PENALTY), first.size,
                  splitter->unknown_id, in_floats);
    }
}

/* Adds the text's ids but for the first `skip`. Neighbouring unknown characters make one unknown token. */
static bool add_pieces(const tokenizer *splitter, byte_span text, size_t skip, growing *room, id_list *ids) {
    path_end *ends = reserve(room, (text.size + 1) * sizeof *ends);
    if (!ends)
        return false;
    find_best_paths(splitter, text, ends);
    path_end next = {0}; /* going back along the path moves each piece from its end to its start */
    for (size_t at = text.size;; at -= next.size) {
        const path_end last = ends[at];
        ends[at] = next;
        next = last;
        if (at == 0)
            break;
    }
    for (size_t at = 0, count = 0, after_unknown = 0; at < text.size; at += ends[at].size) {
        const bool unknown = ends[at].id == splitter->unknown_id,
                   bytes = unknown && splitter->pieces.byte_fallback;
        for (size_t i = 0; i < (bytes ? ends[at].size : !(unknown && after_unknown)); i++)
            if (count++ >= skip)
                id_list_add(ids, bytes ? splitter->bpe.byte_ids[0][text.data[at + i]] : ends[at].id);
        after_unknown = unknown;
    }
    return true;
}

/* ---- A word at a time ---- */

static byte_span take_grapheme(byte_span *text) {
    const uint8_t *start = text->data;
    utf8proc_int32_t state = 0;
    int32_t code = utf8_take(text);
    for (byte_span ahead = *text; ahead.size; *text = ahead) {
        const int32_t before = code;
        code = utf8_take(&ahead);
        if (utf8proc_grapheme_break_stateful(before, code, &state))
            break;
    }
    return span_between(start, text->data);
}

/* Hugging Face looks up a short grapheme whole, and otherwise each of its characters. A key that only begins
 * the grapheme replaces all of it. */
static bool map_graphemes(const tokenizer *splitter, byte_span *text, arena *memory) {
    enum { LONGEST_WHOLE = 5 };
    const character_map *map = &splitter->pieces.map;
    growing out = {.memory = memory};
    reserve(&out, text->size);
    while (text->size) {
        byte_span grapheme = take_grapheme(text), normal;
        if (grapheme.size <= LONGEST_WHOLE && character_map_find(map, grapheme, true, &normal)) {
            append(&out, normal);
            continue;
        }
        while (grapheme.size) {
            normal = take_character(&grapheme);
            character_map_find(map, normal, true, &normal);
            append(&out, normal);
        }
    }
    *text = (byte_span){out.data, out.size};
    return !out.exhausted;
}

/* A word starts after white space, where it gets a space sign, and at each such sign. */
static mmt_status split_words(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                              mmt_error *error) {
    growing word = {.memory = memory}, room = {.memory = memory};
    for (bool more = true; more;) {
        more = text.size;
        byte_span character = more ? take_character(&text) : span_of(" "), copy = character;
        const bool sign = span_is(character, SPACE_SIGN), space = is_white_space(utf8_take(&copy));
        if (word.size && (sign || space)) {
            if (word.exhausted || !add_pieces(splitter, (byte_span){word.data, word.size}, 0, &room, ids))
                return FAIL_MEMORY(error);
            word.size = 0;
        }
        if (!space && !sign && !word.size)
            append(&word, span_of(SPACE_SIGN));
        if (!space)
            append(&word, character);
    }
    return word.exhausted ? FAIL_MEMORY(error) : MMT_OK;
}

const tokenizer_steps UNIGRAM_STEPS = {map_graphemes, split_words, .prepare = make_hints};

/* ---- The whole text, without punctuation ---- */

/* The text starts with a space sign, and has no other. */
static bool mark_start(byte_span *text, arena *memory) {
    uint8_t *start = arena_alloc(memory, text->size + SIGN_SIZE, 1);
    if (!start)
        return false;
    uint8_t *end = copy_to_end(start, SPACE_SIGN, SIGN_SIZE);
    for (const uint8_t *sign; (sign = span_find(*text, SPACE_SIGN)); *end++ = ' ') {
        end = copy_to_end(end, text->data, (size_t)(sign - text->data));
        *text = span_between(sign + SIGN_SIZE, text->data + text->size);
    }
    *text = span_between(start, copy_to_end(end, text->data, text->size));
    return true;
}

/* Python's lower(), less its string.punctuation, with single spaces and none at the ends. */
static bool strip_punctuation(const tokenizer *splitter, byte_span *text, arena *memory) {
    code_points codes;
    if (!code_points_decode(*text, memory, &codes))
        return false;
    if (splitter->info.lowercase)
        unicode_lower_final_sigmas(codes);
    size_t kept = 0;
    for (size_t i = 0; i < codes.count; i++) {
        const int32_t c = codes.values[i];
        if (is_white_space(c) || (c >= 0x1C && c <= 0x1F)) {
            if (kept && codes.values[kept - 1] != ' ')
                codes.values[kept++] = ' ';
        } else if (c <= ' ' || c >= 0x7F || is_letter(c) || is_digit(c)) {
            codes.values[kept++] = c;
        }
    }
    codes.count = kept - (kept && codes.values[kept - 1] == ' ');
    return code_points_encode(codes, splitter->info.lowercase, memory, text);
}

/* SentencePiece's own normaliser replaces the longest key at each position. It writes the space sign at the
 * start and for each run of spaces. */
static void map_longest(const character_map *map, byte_span text, growing *out) {
    append(out, span_of(SPACE_SIGN));
    for (bool after_space = true; text.size;) {
        byte_span normal;
        const size_t size = character_map_find(map, text, false, &normal);
        if (size)
            text = span_from(text, size);
        else
            normal = take_character(&text);
        while (after_space && span_starts_with(normal, " "))
            normal = span_from(normal, 1);
        if (!reserve(out, normal.size * SIGN_SIZE))
            return;
        for (size_t i = 0; i < normal.size; i++) {
            if ((after_space = normal.data[i] == ' '))
                append(out, span_of(SPACE_SIGN));
            else
                out->data[out->size++] = normal.data[i];
        }
    }
    while (out->size >= SIGN_SIZE && memcmp(out->data + out->size - SIGN_SIZE, SPACE_SIGN, SIGN_SIZE) == 0)
        out->size -= SIGN_SIZE;
}

/* So that the text gets no space sign of its own, the original puts the unknown token's spelling before it,
 * and then drops as many ids as that spelling has alone. */
static mmt_status split_whole(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                              mmt_error *error) {
    const byte_span lead = splitter->vocab.tokens[splitter->unknown_id];
    growing alone = {.memory = memory}, joined = alone, normal = alone, room = alone;
    id_list dropped = {0};
    map_longest(&splitter->pieces.map, lead, &alone);
    append(&joined, lead);
    append(&joined, text);
    map_longest(&splitter->pieces.map, (byte_span){joined.data, joined.size}, &normal);
    const bool done = !alone.exhausted && !joined.exhausted && !normal.exhausted &&
                      add_pieces(splitter, (byte_span){alone.data, alone.size}, 0, &room, &dropped) &&
                      add_pieces(splitter, (byte_span){normal.data, normal.size}, dropped.count, &room, ids);
    return done ? MMT_OK : FAIL_MEMORY(error);
}

const tokenizer_steps BARE_UNIGRAM_STEPS = {strip_punctuation, split_whole, mark_start, make_hints,
                                            .closes_once = true};
