/* A Unigram model in a tokenizer.json. */
#include "text/json_table.h"
#include "text/tokenizers/description.h"
#include "text/tokenizers/pieces.h"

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
    piece_list all;
    TRY(pieces_begin(file->name, count, rows, splitter, memory, scratch, &all, error));
    for (size_t id = 0; id < count; id++)
        TRY(error_at(error, pieces_add(&all, pieces[id].text, pieces[id].score, error), file->name));
    TRY(pieces_end(&all, splitter, memory, error));
    const json_t *map = json_at(pipeline, "normalizer.precompiled_charsmap");
    map = map ? map : json_at(pipeline, "normalizer.normalizers.0.precompiled_charsmap");
    return error_at(error, read_base64_map(map, &splitter->pieces.map, memory, error), file->name);
}
