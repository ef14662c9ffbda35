#include "cli/batch/store.h"

#include <stdlib.h>
#include <zlib.h>

enum { LARGEST_BODY = 1 << 30 };

static uint32_t checksum_of(const row_record *record, const char *body) {
    uLong sum = crc32_z(0, (const Bytef *)&record->key, sizeof record->key);
    sum = crc32_z(sum, (const Bytef *)&record->predicted, sizeof record->predicted);
    return (uint32_t)crc32_z(sum, (const Bytef *)body, record->size);
}

static bool read_at(int descriptor, size_t offset, void *bytes, size_t size) {
    return system_read_at(descriptor, offset, bytes, size) == (ptrdiff_t)size;
}

/* NULL unless the body is there and whole. */
static const char *read_body(int descriptor, const row_record *record, arena *memory) {
    char *body = record->size <= LARGEST_BODY ? arena_alloc(memory, record->size, 1) : NULL;
    const bool whole = body && read_at(descriptor, record->offset, body, record->size) &&
                       checksum_of(record, body) == record->checksum;
    return whole ? body : NULL;
}

static int compare_keys(const void *a, const void *b) {
    return memcmp(a, b, sizeof(row_key));
}

static size_t count_of(const row_source *source) {
    return source->records.size / sizeof(row_record);
}

static void sort_records(row_source *source) {
    if (count_of(source))
        qsort(source->records.data, count_of(source), sizeof(row_record), compare_keys);
}

/* Reads records up to the first that is not whole, and drops the rest of the file. */
static mmt_status read_journal(row_store *store, row_key shared, mmt_error *error) {
    output *journal = &store->journal;
    const int descriptor = store->stopped.descriptor = journal->descriptor;
    const size_t size = output_size(journal);
    size_t end = 0, others = 0;
    for (row_record record; read_at(descriptor, end, &record, sizeof record) &&
                            record.offset == end + sizeof record && record.size <= size - record.offset;
         end = record.offset + record.size)
        if (record.key.job == shared.job)
            put_bytes(&store->stopped.records, &record, sizeof record);
        else
            others++;
    if (others)
        note("%s has %zu rows from a job with another model, options or version; they go when this job "
             "finishes, so stop it if you want them",
             journal->partial, others);
    else if (end == 0 && size > 0)
        note("%s has no rows that this version can use; the job starts again", journal->partial);
    sort_records(&store->stopped);
    journal->written = end;
    return output_cut(journal, end, error);
}

static void read_keys(row_source *finished, const output *results, row_key shared) {
    int keys;
    if (file_open_regular(LASTING_TEXT("%s.keys", results->name), &keys, &(file_facts){0}, NULL) != MMT_OK)
        return;
    row_record block[256];
    for (ptrdiff_t got; (got = system_read(keys, block, sizeof block)) > 0;)
        for (size_t i = 0; i < (size_t)got / sizeof *block; i++)
            if (block[i].key.job == shared.job)
                put_bytes(&finished->records, &block[i], sizeof *block);
    system_close(keys);
    sort_records(finished);
    if (count_of(finished) &&
        file_open_regular(results->path, &finished->descriptor, &(file_facts){0}, NULL) != MMT_OK)
        buffer_free(&finished->records);
}

mmt_status store_open(row_store *store, const output *results, row_key shared, bool resume,
                      mmt_error *error) {
    store->journal.like = results;
    TRY(output_reopen(&store->journal, LASTING_TEXT("%s.journal", results->name), error));
    if (resume)
        read_keys(&store->finished, results, shared);
    return read_journal(store, shared, error);
}

/* A row that was damaged and computed again is there twice. */
static bool find_in(const row_source *source, row_record *record, arena *memory, const char **body) {
    const row_record *all = (const row_record *)source->records.data;
    const row_record *at =
        count_of(source) ? bsearch(record, all, count_of(source), sizeof *all, compare_keys) : NULL;
    if (!at)
        return false;
    if (!(*body = read_body(source->descriptor, at, memory))) {
        while (at > all && compare_keys(at - 1, record) == 0)
            at--;
        while (at < all + count_of(source) && compare_keys(at, record) == 0 &&
               !(*body = read_body(source->descriptor, at, memory)))
            at++;
    }
    if (*body)
        *record = *at;
    return *body;
}

bool store_find(const row_store *store, row_record *record, arena *memory, const char **body) {
    return find_in(&store->finished, record, memory, body) || find_in(&store->stopped, record, memory, body);
}

void store_add(row_store *store, row_record *record, const char *body) {
    buffer *pending = &store->journal.pending;
    if (!store->journal.name)
        return;
    record->checksum = checksum_of(record, body);
    row_record kept = *record;
    kept.offset = store->journal.written + pending->size + sizeof kept;
    put_bytes(pending, &kept, sizeof kept);
    put_bytes(pending, body, kept.size);
}

void store_release_finished(row_store *store) {
    if (count_of(&store->finished))
        system_close(store->finished.descriptor);
    buffer_free(&store->finished.records);
}

bool store_close(row_store *store, bool done) {
    const bool stays = !done && store->journal.partial && output_size(&store->journal) > 0;
    store_release_finished(store);
    buffer_free(&store->stopped.records);
    output_close(&store->journal, stays);
    return stays;
}
