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

static const ranked_merge NO_MERGE = {0, -1};

static size_t count_characters(const uint8_t *text, size_t size) {
    size_t count = 0;
    while (size--)
        count += (text[size] & 0xC0) != 0x80;
    return count;
}

/* A SentencePiece model lists no merges: two pieces merge where they spell a third, whose score is minus its
 * rank. Of equal ranks, Hugging Face takes the longer left piece first, and then the longer right one. */
static ranked_merge merge_by_score(const tokenizer *splitter, const uint8_t *text, size_t left,
                                   size_t right) {
    enum { LENGTH_BITS = 6, LONGEST = (1 << LENGTH_BITS) - 1 };
    const int32_t result =
        left && right ? table_get(&splitter->vocab.ids, (byte_span){text, left + right}) : -1;
    if (result < 0 || isnan(splitter->pieces.scores[result]))
        return NO_MERGE;
    uint32_t rank = (uint32_t)-splitter->pieces.scores[result];
    rank = rank << LENGTH_BITS | (LONGEST - (uint32_t)size_min(count_characters(text, left), LONGEST));
    rank =
        rank << LENGTH_BITS | (LONGEST - (uint32_t)size_min(count_characters(text + left, right), LONGEST));
    return (ranked_merge){rank, result};
}

static ranked_merge merge_with_next(const tokenizer *splitter, const bpe_scratch *work,
                                    const bpe_symbol *left) {
    if (left->next < 0)
        return NO_MERGE;
    const bpe_symbol *right = &work->symbols[left->next];
    if (!splitter->bpe.merges)
        return merge_by_score(splitter, work->text + left->start, left->size, right->size);
    const int32_t pair[2] = {left->id, right->id};
    const int32_t rank = table_get(&splitter->bpe.ranks, (byte_span){(const uint8_t *)pair, sizeof pair});
    return rank < 0 ? NO_MERGE : (ranked_merge){(uint32_t)rank, splitter->bpe.merges[rank].result};
}

/* The best rank comes out first, and of equal ranks the leftmost. */
static void offer(const tokenizer *splitter, bpe_scratch *work, int32_t at) {
    bpe_symbol *left = &work->symbols[at];
    left->merge = merge_with_next(splitter, work, left);
    if (left->merge.result >= 0)
        heap_push(work, (uint64_t)left->merge.rank << 32 | (uint32_t)at);
}

static void merge_all(const tokenizer *splitter, bpe_scratch *work) {
    bpe_symbol *symbols = work->symbols;
    while (work->heap_size) {
        const uint64_t best = heap_pop(work);
        const int32_t at = (int32_t)(best & UINT32_MAX);
        bpe_symbol *left = &symbols[at];
        if (left->merge.result < 0 || left->merge.rank != best >> 32)
            continue; /* a neighbour has merged since */
        bpe_symbol *right = &symbols[left->next];
        left->id = left->merge.result;
        left->size += right->size;
        left->next = right->next;
        right->merge = NO_MERGE;
        if (left->next >= 0)
            symbols[left->next].previous = at;
        if (left->previous >= 0)
            offer(splitter, work, left->previous);
        offer(splitter, work, at);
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
    for (int32_t i = 0; i <= last; i++) {
        work->symbols[i].previous = i - 1;
        work->symbols[i].next = i < last ? i + 1 : -1;
    }
    for (int32_t i = 0; i <= last; i++)
        offer(splitter, work, i);
    merge_all(splitter, work);
    for (int32_t i = 0; i >= 0; i = work->symbols[i].next)
        id_list_add(ids, work->symbols[i].id);
}
