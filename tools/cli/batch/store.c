#include "cli/batch/journal.h"

#include <unistd.h>
#include <zlib.h>

/* In the record, `count` outcomes follow it. */
typedef struct chunk_entry {
    uint64_t sizes[BATCH_FILES];
    uint32_t count;
    uint32_t checksum; /* of the outcomes, then of the files' bytes */
} chunk_entry;

static bool read_at(const output *file, size_t offset, void *bytes, size_t size) {
    return file->partial && pread(file->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

static uint32_t add_bytes(uint32_t checksum, const void *bytes, size_t size) {
    return size ? (uint32_t)crc32_z(checksum, bytes, size) : checksum;
}

static const char *what_changed(const job_signature *before, const job_signature *now) {
    if (memcmp(before->version, now->version, sizeof now->version) != 0)
        return "the version of libmmt has";
    if (memcmp(before->manifest, now->manifest, sizeof now->manifest) != 0)
        return "the manifest has";
    if (memcmp(before->options, now->options, sizeof now->options) != 0)
        return "the options have";
    if (memcmp(before->model, now->model, sizeof now->model) != 0)
        return "the model or its settings have";
    return NULL;
}

static mmt_status open_record(journal *log, const char *results, const job_signature *signature, bool resume,
                              mmt_error *error) {
    TRY(output_reopen(&log->record, LASTING_TEXT("%s.journal", results), error));
    job_signature before;
    if (!resume || !read_at(&log->record, 0, &before, sizeof before)) {
        TRY(output_cut(&log->record, 0, error));
        TRY(output_write(&log->record, signature, sizeof *signature, error));
    } else if (what_changed(&before, signature)) {
        return FAIL(error, MMT_ERROR_SETTING,
                    "can't resume %s: %s changed; without --resume the job starts again", results,
                    what_changed(&before, signature));
    }
    log->record_size = sizeof *signature;
    return MMT_OK;
}

mmt_status journal_open(journal *log, const char *results, const char *statuses,
                        const job_signature *signature, bool resume, mmt_error *error) {
    TRY(output_reopen(&log->files[BATCH_RESULTS], results, error));
    if (signature)
        TRY(open_record(log, results, signature, resume, error));
    return statuses ? output_reopen(&log->files[BATCH_STATUSES], statuses, error) : MMT_OK;
}

static bool add_file_part(uint32_t *checksum, const output *file, size_t offset, size_t size) {
    char block[64 << 10];
    for (size_t done = 0; done < size; done += sizeof block) {
        const size_t length = size_min(size - done, sizeof block);
        if (!read_at(file, offset + done, block, length))
            return false;
        *checksum = add_bytes(*checksum, block, length);
    }
    return true;
}

static void advance(journal *log, const chunk_entry *entry) {
    for (size_t i = 0; i < BATCH_FILES; i++)
        log->sizes[i] += entry->sizes[i];
    log->record_size += sizeof *entry + entry->count * sizeof(int32_t);
}

size_t journal_replay(journal *log, int32_t outcomes[MOST_CHUNK_ITEMS]) {
    chunk_entry entry;
    if (!read_at(&log->record, log->record_size, &entry, sizeof entry) || !entry.count ||
        entry.count > MOST_CHUNK_ITEMS ||
        !read_at(&log->record, log->record_size + sizeof entry, outcomes, entry.count * sizeof *outcomes))
        return 0;
    uint32_t checksum = add_bytes(0, outcomes, entry.count * sizeof *outcomes);
    for (size_t i = 0; i < BATCH_FILES; i++)
        if (!add_file_part(&checksum, &log->files[i], log->sizes[i], entry.sizes[i]))
            return 0;
    if (checksum != entry.checksum)
        return 0;
    advance(log, &entry);
    return entry.count;
}

mmt_status journal_continue(journal *log, mmt_error *error) {
    TRY(output_cut(&log->record, log->record_size, error));
    for (size_t i = 0; i < BATCH_FILES; i++)
        TRY(output_cut(&log->files[i], log->sizes[i], error));
    return MMT_OK;
}

mmt_status journal_write(journal *log, const int32_t *outcomes, size_t count, mmt_error *error) {
    chunk_entry entry = {.count = (uint32_t)count,
                         .checksum = add_bytes(0, outcomes, count * sizeof *outcomes)};
    for (size_t i = 0; i < BATCH_FILES; i++) {
        const buffer *pending = &log->files[i].pending;
        entry.sizes[i] = pending->size;
        if (log->record.name)
            entry.checksum = add_bytes(entry.checksum, pending->data, pending->size);
        TRY(output_flush(&log->files[i], error));
    }
    if (!log->record.name)
        return MMT_OK;
    put_bytes(&log->record.pending, &entry, sizeof entry);
    put_bytes(&log->record.pending, outcomes, count * sizeof *outcomes);
    return output_flush(&log->record, error);
}

mmt_status journal_commit(journal *log, mmt_error *error) {
    TRY(output_commit(log->files, BATCH_FILES, error));
    output_close(&log->record, false);
    return MMT_OK;
}

void journal_close(journal *log) {
    chunk_entry first;
    const bool keep = read_at(&log->record, sizeof(job_signature), &first, sizeof first);
    output_close(&log->record, keep);
    for (size_t i = 0; i < BATCH_FILES; i++)
        output_close(&log->files[i], keep);
}
