/* A word is a linked list of symbols, and a heap holds the pairs that could merge: n log n for any word. */
#include "text/tokenizers/bpe.h"

typedef struct bpe_symbol {
    int32_t id;             /* -1 once it is merged into the one before */
    int32_t previous, next; /* -1 at the ends */
} bpe_symbol;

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

/* Of the pair that starts at `left`; -1 if there is no such pair, or it does not merge. */
static int32_t rank_at(const bpe_model *model, const bpe_symbol *symbols, int32_t left) {
    if (left < 0 || symbols[left].id < 0 || symbols[left].next < 0)
        return -1;
    const int32_t pair[2] = {symbols[left].id, symbols[symbols[left].next].id};
    return table_get(&model->ranks, (byte_span){(const uint8_t *)pair, sizeof pair});
}

/* The best rank comes out first, and of equal ranks the leftmost. */
static void offer(const bpe_model *model, bpe_scratch *work, int32_t left) {
    const int32_t rank = rank_at(model, work->symbols, left);
    if (rank >= 0)
        heap_push(work, (uint64_t)rank << 32 | (uint32_t)left);
}

static void merge_all(const bpe_model *model, bpe_scratch *work) {
    bpe_symbol *symbols = work->symbols;
    while (work->heap_size) {
        const uint64_t best = heap_pop(work);
        const int32_t left = (int32_t)(best & UINT32_MAX), result = model->merges[best >> 32].result;
        const int32_t rank = rank_at(model, symbols, left);
        if (rank < 0 || model->merges[rank].result != result)
            continue; /* a neighbour has merged since */
        bpe_symbol *right = &symbols[symbols[left].next];
        symbols[left].id = result;
        symbols[left].next = right->next;
        right->id = -1;
        if (right->next >= 0)
            symbols[right->next].previous = left;
        offer(model, work, symbols[left].previous);
        offer(model, work, left);
    }
}

bool bpe_add_word(const bpe_model *model, byte_span word, bpe_scratch *work, id_list *ids) {
    if (word.size > work->capacity) {
        work->capacity = size_max(word.size, 2 * work->capacity);
        work->symbols = ARENA_NEW(work->memory, bpe_symbol, work->capacity);
        work->heap =
            ARENA_NEW(work->memory, uint64_t, 2 * work->capacity); /* a merge takes one and adds two */
    }
    if (!work->symbols || !work->heap)
        return false;
    const int32_t last = (int32_t)word.size - 1;
    for (int32_t i = 0; i <= last; i++)
        work->symbols[i] =
            (bpe_symbol){model->byte_ids[i == last][word.data[i]], i - 1, i < last ? i + 1 : -1};
    for (int32_t i = 0; i < last; i++)
        offer(model, work, i);
    merge_all(model, work);
    for (int32_t i = 0; i >= 0; i = work->symbols[i].next)
        id_list_add(ids, work->symbols[i].id);
    return true;
}
