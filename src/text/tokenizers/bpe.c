/* A word is a linked list of symbols, and a heap holds the pairs that could merge: n log n for any word. */
#include "text/tokenizers/bpe.h"

#include <math.h>

static void heap_push(bpe_scratch *work, uint64_t entry) {
    size_t at = work->heap_size++;
    for (; at && work->heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        work->heap[at] = work->heap[(at - 1) / 2];
    work->heap[at] = entry;
}

static uint64_t heap_pop(bpe_scratch *work) {
    uint64_t *heap = work->heap;
    const uint64_t least = heap[0], moved = heap[--work->heap_size];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < work->heap_size; at = child) {
        child += child + 1 < work->heap_size && heap[child + 1] < heap[child];
        if (moved <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return least;
}

typedef struct ranked_merge {
    uint32_t rank;
    int32_t result; /* -1 if the pair does not merge */
} ranked_merge;

static uint32_t count_characters(const char *text) {
    uint32_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

/* A SentencePiece model lists no merges: two pieces merge where they spell a third, whose score is minus its
 * rank. Of equal ranks, Hugging Face takes the longer left piece first, and then the longer right one. */
static ranked_merge merge_by_score(const tokenizer *splitter, int32_t left, int32_t right) {
    enum { LENGTH_BITS = 6, LONGEST = (1 << LENGTH_BITS) - 1 };
    const char *first = splitter->vocab.tokens[left], *second = splitter->vocab.tokens[right];
    char joined[2 * LONGEST_PIECE + 1];
    const size_t size =
        (size_t)((char *)copy_to_end(copy_to_end(joined, first, strlen(first)), second, strlen(second)) -
                 joined);
    const int32_t result = table_get(&splitter->vocab.ids, (byte_span){(const uint8_t *)joined, size});
    if (result < 0 || isnan(splitter->pieces.scores[result]))
        return (ranked_merge){0, -1};
    uint32_t rank = (uint32_t)-splitter->pieces.scores[result];
    rank = rank << LENGTH_BITS | (LONGEST - (uint32_t)size_min(count_characters(first), LONGEST));
    rank = rank << LENGTH_BITS | (LONGEST - (uint32_t)size_min(count_characters(second), LONGEST));
    return (ranked_merge){rank, result};
}

/* Of the pair that starts at `left`, if there is one. */
static ranked_merge merge_at(const tokenizer *splitter, const bpe_symbol *symbols, int32_t left) {
    if (left < 0 || symbols[left].id < 0 || symbols[left].next < 0)
        return (ranked_merge){0, -1};
    const int32_t pair[2] = {symbols[left].id, symbols[symbols[left].next].id};
    if (!splitter->bpe.merges)
        return merge_by_score(splitter, pair[0], pair[1]);
    const int32_t rank = table_get(&splitter->bpe.ranks, (byte_span){(const uint8_t *)pair, sizeof pair});
    return (ranked_merge){(uint32_t)rank, rank < 0 ? -1 : splitter->bpe.merges[rank].result};
}

/* The best rank comes out first, and of equal ranks the leftmost. */
static void offer(const tokenizer *splitter, bpe_scratch *work, int32_t left) {
    const ranked_merge merge = merge_at(splitter, work->symbols, left);
    if (merge.result >= 0)
        heap_push(work, (uint64_t)merge.rank << 32 | (uint32_t)left);
}

static void merge_all(const tokenizer *splitter, bpe_scratch *work) {
    bpe_symbol *symbols = work->symbols;
    while (work->heap_size) {
        const uint64_t best = heap_pop(work);
        const int32_t left = (int32_t)(best & UINT32_MAX);
        const ranked_merge merge = merge_at(splitter, symbols, left);
        if (merge.result < 0 || merge.rank != best >> 32)
            continue; /* a neighbour has merged since */
        bpe_symbol *right = &symbols[symbols[left].next];
        symbols[left].id = merge.result;
        symbols[left].next = right->next;
        right->id = -1;
        if (right->next >= 0)
            symbols[right->next].previous = left;
        offer(splitter, work, symbols[left].previous);
        offer(splitter, work, left);
    }
}

bool bpe_reserve(bpe_scratch *work, size_t count) {
    if (count > work->capacity) {
        work->capacity = size_max(count, 2 * work->capacity);
        work->symbols = ARENA_NEW(work->memory, bpe_symbol, work->capacity);
        work->heap =
            ARENA_NEW(work->memory, uint64_t, 2 * work->capacity); /* a merge takes one and adds two */
    }
    return work->symbols && work->heap;
}

void bpe_merge_word(const tokenizer *splitter, bpe_scratch *work, size_t count, id_list *ids) {
    const int32_t last = (int32_t)count - 1;
    for (int32_t i = 0; i <= last; i++)
        work->symbols[i] = (bpe_symbol){work->symbols[i].id, i - 1, i < last ? i + 1 : -1};
    for (int32_t i = 0; i < last; i++)
        offer(splitter, work, i);
    merge_all(splitter, work);
    for (int32_t i = 0; i >= 0; i = work->symbols[i].next)
        id_list_add(ids, work->symbols[i].id);
}
