/* SentencePiece's own file, which is a protocol buffer. */
#include "base/utf8.h"
#include "text/tokenizers/pieces.h"

#include <math.h>

/* A field of a protocol buffer. */
typedef struct field {
    uint64_t number, integer; /* `integer` is also the bits of a float */
    byte_span bytes;
} field;

static inline bool take_varint(byte_span *rest, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && rest->size; shift += 7) {
        const uint8_t byte = *take_bytes(rest, 1);
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool take_field(byte_span *rest, field *taken) {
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

/* With `merges`, a score is minus a rank. */
static mmt_status read_piece(byte_span message, bool merges, piece_list *list, mmt_error *error) {
    field fields[PIECE_TYPE + 1] = {[PIECE_TYPE] = {.integer = TYPE_NORMAL}};
    for (field each; take_field(&message, &each);)
        if (each.number < COUNT_OF(fields))
            fields[each.number] = each;
    const uint64_t type = fields[PIECE_TYPE].integer;
    const uint32_t bits = (uint32_t)fields[PIECE_SCORE].integer;
    float score;
    memcpy(&score, &bits, sizeof score);
    if (!isfinite(score) ||
        (merges ? score > 0 || score < -MAX_MERGE_RANK || score != floorf(score) : type == TYPE_USER_DEFINED))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "piece %zu has a score or a type that is not supported",
                    list->count);
    const byte_span text = fields[PIECE_TEXT].bytes;
    if (!text.size || !is_utf8(text))
        return FAIL(error, MMT_ERROR_FORMAT, "piece %zu is empty or not UTF-8", list->count);
    return pieces_add(list, text, type == TYPE_NORMAL || type == TYPE_USER_DEFINED ? score : NAN, error);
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

mmt_status pieces_read_model(byte_span file, size_t rows, tokenizer *splitter, arena *memory, arena *scratch,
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
    piece_list list;
    TRY(pieces_begin("its pieces", count, rows, splitter, memory, scratch, &list, error));
    while (take_field(&file, &each))
        if (each.number == MODEL_PIECE)
            TRY(read_piece(each.bytes, splitter->info.kind == TOKENIZER_PIECE_BPE, &list, error));
    TRY(pieces_end(&list, splitter, memory, error));
    return read_specifications(parts[MODEL_TRAINER], parts[MODEL_NORMALISER], splitter, memory, error);
}
