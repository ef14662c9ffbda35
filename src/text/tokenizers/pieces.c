#include "text/tokenizers/pieces.h"

#include <math.h>
#include <stdio.h>

mmt_status pieces_begin(const char *name, size_t count, size_t rows, tokenizer *splitter, arena *memory,
                        arena *scratch, piece_list *list, mmt_error *error) {
    TRY(vocabulary_begin(&splitter->vocab, name, count, count, rows, memory, error));
    *list = (piece_list){ARENA_NEW(scratch, vocabulary_entry, count), ARENA_NEW(memory, double, count), 0};
    return list->entries && list->scores ? MMT_OK : FAIL_MEMORY(error);
}

mmt_status pieces_add(piece_list *list, byte_span text, double score, mmt_error *error) {
    if (text.size > LONGEST_PIECE)
        return FAIL(error, MMT_ERROR_LIMIT, "piece %zu is longer than the limit of %d bytes", list->count,
                    LONGEST_PIECE);
    list->entries[list->count] = (vocabulary_entry){text.data, (uint32_t)text.size, (uint32_t)list->count};
    list->scores[list->count++] = score;
    return MMT_OK;
}

mmt_status pieces_end(const piece_list *list, tokenizer *splitter, arena *memory, mmt_error *error) {
    double least = INFINITY;
    for (size_t id = 0; id < list->count; id++)
        least = list->scores[id] < least ? list->scores[id] : least;
    splitter->pieces = (piece_model){.scores = list->scores, .count = list->count, .least_score = least};
    return vocabulary_fill(&splitter->vocab, "its pieces", list->entries, list->count, memory, error);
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
