#include "text/tokenizers/pieces.h"

#include "base/utf8.h"
#include "text/json_table.h"
#include "text/tokenizers/description.h"

#include <math.h>
#include <stdio.h>

static mmt_status begin_pieces(const char *name, size_t count, size_t rows, tokenizer *splitter,
                               arena *memory, double **scores, mmt_error *error) {
    TRY(vocabulary_begin(&splitter->vocab, name, count, count, rows, memory, error));
    splitter->pieces.scores = *scores = ARENA_NEW(memory, double, count);
    splitter->pieces.count = count;
    splitter->pieces.least_score = INFINITY;
    return *scores ? MMT_OK : FAIL_MEMORY(error);
}

/* The piece's score is set already. */
static mmt_status add_piece(tokenizer *splitter, size_t id, byte_span piece, arena *memory,
                            mmt_error *error) {
    if (piece.size > LONGEST_PIECE)
        return FAIL(error, MMT_ERROR_LIMIT, "piece %zu is longer than the limit of %d bytes", id,
                    LONGEST_PIECE);
    splitter->pieces.least_score = fmin(splitter->pieces.least_score, splitter->pieces.scores[id]);
    return vocabulary_add(&splitter->vocab, id, piece, memory) ? MMT_OK : FAIL_MEMORY(error);
}

/* Some files spell an ASCII byte as itself. */
mmt_status pieces_find_bytes(tokenizer *splitter, mmt_error *error) {
    for (unsigned byte = 0; byte < 256; byte++) {
        char name[8];
        snprintf(name, sizeof name, "<0x%02X>", byte);
        int32_t *id = &splitter->bpe.byte_ids[0][byte];
        if ((*id = table_get(&splitter->vocab.ids, span_of(name))) < 0 &&
            (*id = table_get(&splitter->vocab.ids, (byte_span){&(uint8_t){(uint8_t)byte}, 1})) < 0)
            return FAIL(error, MMT_ERROR_FORMAT, "byte fallback needs the piece %s", name);
    }
    splitter->pieces.byte_fallback = true;
    return MMT_OK;
}

/* ---- SentencePiece's own file ---- */

/* A field of a protocol buffer. */
typedef struct field {
    uint64_t number, integer; /* `integer` is also the bits of a float */
    byte_span bytes;
} field;

static bool take_varint(byte_span *rest, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && rest->size; shift += 7) {
        const uint8_t byte = *take_bytes(rest, 1);
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_field(byte_span *rest, field *taken) {
    enum { VARINT = 0, FIXED_64 = 1, LENGTH_FIRST = 2, FIXED_32 = 5 };
    uint64_t tag, size = 0;
    if (!take_varint(rest, &tag))
        return false;
    *taken = (field){.number = tag >> 3};
    const unsigned type = tag & 7;
    if (type == VARINT)
        return take_varint(rest, &taken->integer);
    if (type == FIXED_32 || type == FIXED_64)
        size = type == FIXED_32 ? 4 : 8;
    else if (type != LENGTH_FIRST || !take_varint(rest, &size))
        return false;
    const uint8_t *start = take_bytes(rest, size);
    taken->bytes = (byte_span){start, start ? size : 0};
    taken->integer = start && type != LENGTH_FIRST ? little_endian(start, size) : 0;
    return start;
}

/* The last field of this number in a message, or one with the value `usual`. */
static field find_field(byte_span message, uint64_t number, uint64_t usual) {
    field found = {.integer = usual, .bytes = span_of("")};
    for (field each; take_field(&message, &each);)
        if (each.number == number)
            found = (field){number, each.integer, each.bytes.size ? each.bytes : span_of("")};
    return found;
}

/* The numbers of the fields, and of their values, in sentencepiece_model.proto. */
enum { MODEL_PIECE = 1, MODEL_TRAINER = 2, MODEL_NORMALISER = 3 };
enum { PIECE_TEXT = 1, PIECE_SCORE = 2, PIECE_TYPE = 3, TYPE_NORMAL = 1, TYPE_USER_DEFINED = 4 };
enum {
    TRAINER_TYPE = 3,
    TRAINER_SPACE_AS_SUFFIX = 24,
    TRAINER_BYTE_FALLBACK = 35,
    TYPE_UNIGRAM = 1,
    TYPE_BPE = 2
};
enum { NORMALISER_MAP = 2, NORMALISER_PREFIX = 3, NORMALISER_SINGLE_SPACES = 4, NORMALISER_SPACE_SIGNS = 5 };

static mmt_status read_piece(byte_span message, size_t id, double *scores, tokenizer *splitter, arena *memory,
                             mmt_error *error) {
    const bool merges = splitter->info.kind == TOKENIZER_PIECE_BPE;
    const uint64_t type = find_field(message, PIECE_TYPE, TYPE_NORMAL).integer;
    const uint32_t bits = (uint32_t)find_field(message, PIECE_SCORE, 0).integer;
    float score;
    memcpy(&score, &bits, sizeof score);
    if (!isfinite(score) ||
        (merges ? score > 0 || score < -MAX_MERGE_RANK || score != floorf(score) : type == TYPE_USER_DEFINED))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "piece %zu has a score or a type that is not supported",
                    id);
    scores[id] = type == TYPE_NORMAL || type == TYPE_USER_DEFINED ? score : NAN;
    const byte_span text = find_field(message, PIECE_TEXT, 0).bytes;
    if (!text.size || !is_utf8(text))
        return FAIL(error, MMT_ERROR_FORMAT, "piece %zu is empty or not UTF-8", id);
    return add_piece(splitter, id, text, memory, error);
}

static mmt_status read_specifications(byte_span trainer, byte_span normaliser, tokenizer *splitter,
                                      arena *memory, mmt_error *error) {
    const bool merges = splitter->info.kind == TOKENIZER_PIECE_BPE;
    const byte_span map = find_field(normaliser, NORMALISER_MAP, 0).bytes;
    const bool fallback = find_field(trainer, TRAINER_BYTE_FALLBACK, false).integer;
    if (find_field(trainer, TRAINER_TYPE, TYPE_UNIGRAM).integer != (merges ? TYPE_BPE : TYPE_UNIGRAM))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "its tokenizer's class needs a %s model",
                    merges ? "BPE" : "Unigram");
    if (find_field(trainer, TRAINER_SPACE_AS_SUFFIX, false).integer ||
        !find_field(normaliser, NORMALISER_SPACE_SIGNS, true).integer ||
        find_field(normaliser, NORMALISER_PREFIX, true).integer == merges ||
        find_field(normaliser, NORMALISER_SINGLE_SPACES, true).integer == merges ||
        (merges && (map.size || !fallback)))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "it treats spaces or unknown characters otherwise than its tokenizer's class does");
    const char *kept = arena_string(memory, (const char *)map.data, map.size);
    if (!kept)
        return FAIL_MEMORY(error);
    TRY(character_map_open((byte_span){(const uint8_t *)kept, map.size}, &splitter->pieces.map, error));
    return fallback ? pieces_find_bytes(splitter, error) : MMT_OK;
}

mmt_status pieces_read_model(byte_span file, size_t rows, tokenizer *splitter, arena *memory,
                             mmt_error *error) {
    size_t count = 0;
    byte_span parts[MODEL_NORMALISER + 1] = {{0}};
    field each;
    for (byte_span rest = file; rest.size; count += each.number == MODEL_PIECE) {
        if (!take_field(&rest, &each))
            return FAIL(error, MMT_ERROR_FORMAT, "not a SentencePiece model, or cut short");
        if (each.number < COUNT_OF(parts))
            parts[each.number] = each.bytes;
    }
    if (!parts[MODEL_NORMALISER].data)
        return FAIL(error, MMT_ERROR_FORMAT, "not a SentencePiece model, or cut short");
    double *scores;
    TRY(begin_pieces("its pieces", count, rows, splitter, memory, &scores, error));
    for (size_t id = 0; take_field(&file, &each);)
        if (each.number == MODEL_PIECE)
            TRY(read_piece(each.bytes, id++, scores, splitter, memory, error));
    return read_specifications(parts[MODEL_TRAINER], parts[MODEL_NORMALISER], splitter, memory, error);
}

/* ---- tokenizer.json ---- */

static mmt_status read_base64_map(const json_t *text, character_map *map, arena *memory, mmt_error *error) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t *bytes = arena_alloc(memory, json_string_length(text) + 1, 1), *end = bytes;
    if (!bytes)
        return FAIL_MEMORY(error);
    uint32_t held = 0, bits = 0;
    for (const char *letter = json_string_value(text); letter && *letter && *letter != '='; letter++) {
        const char *digit = strchr(digits, *letter);
        if (!digit)
            return FAIL(error, MMT_ERROR_FORMAT, "its character map is not base64");
        held = held << 6 | (uint32_t)(digit - digits);
        if ((bits += 6) >= 8)
            *end++ = (uint8_t)(held >> (bits -= 8));
    }
    return character_map_open(span_between(bytes, end), map, error);
}

typedef struct scored_piece {
    byte_span text;
    double score;
} scored_piece;

static mmt_status take_scored_piece(json_cursor *json, scored_piece *piece) {
    TRY(json_expect(json, '['));
    TRY(json_take_string(json, &piece->text));
    TRY(json_expect(json, ','));
    TRY(json_take_real(json, &piece->score));
    return json_expect(json, ']');
}

mmt_status pieces_read_json(const text_file *file, byte_span list, json_t *pipeline, size_t rows,
                            tokenizer *splitter, arena *memory, arena *scratch, mmt_error *error) {
    json_cursor json = {file, list, scratch, error};
    scored_piece *pieces = NULL;
    size_t count = 0, capacity = 0;
    TRY(json_expect(&json, '['));
    for (; !json_take(&json, ']'); count++) {
        if (count)
            TRY(json_expect(&json, ','));
        if (!(pieces = arena_grow(scratch, pieces, &capacity, size_min(count, rows) + 1, sizeof *pieces)))
            return FAIL_MEMORY(error);
        TRY(take_scored_piece(&json, &pieces[size_min(count, rows)]));
    }
    double *scores;
    TRY(begin_pieces(file->name, count, rows, splitter, memory, &scores, error));
    for (size_t id = 0; id < count; id++) {
        scores[id] = pieces[id].score;
        TRY(error_at(error, add_piece(splitter, id, pieces[id].text, memory, error), file->name));
    }
    const json_t *map = json_at(pipeline, "normalizer.precompiled_charsmap");
    map = map ? map : json_at(pipeline, "normalizer.normalizers.0.precompiled_charsmap");
    return error_at(error, read_base64_map(map, &splitter->pieces.map, memory, error), file->name);
}
