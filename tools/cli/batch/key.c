#include "cli/batch/key.h"

#include "base/hash.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

static void add(row_key *key, const void *bytes, size_t size) {
    key->hash = hash_add(key->hash, bytes, size);
    key->crc = (uint32_t)crc32_z(key->crc, bytes, size);
}

row_key job_key(const job *work, const char *base) {
    const mmt_info *info = work->engine.info;
    char folder[PATH_MAX] = ""; /* the same paths from another folder are other pictures */
    const char *text = LASTING_TEXT(
        "%s %016" PRIx64 " %s %s predict=%d format=%d normalize=%d truncate=%d top=%zu %s", mmt_version(),
        info->fingerprint, info->precision, info->kernels, work->predict, (int)work->format, work->normalize,
        work->truncate, work->format == FORMAT_JSON ? work->top : 0,
        realpath(*base ? base : ".", folder) ? folder : base);
    row_key key = {0};
    add(&key, text, strlen(text));
    key.job = key.crc;
    return key;
}

static void add_times(row_key *key, const struct stat *about) {
    const int64_t facts[] = {about->st_size, about->st_mtim.tv_sec, about->st_mtim.tv_nsec,
                             about->st_ctim.tv_sec, about->st_ctim.tv_nsec};
    add(key, facts, sizeof facts);
}

/* A link counts as well as its target, since it may be pointed at another file. */
static void add_file(row_key *key, const char *path) {
    struct stat about;
    if (!path || lstat(path, &about) != 0)
        return;
    add_times(key, &about);
    if (S_ISLNK(about.st_mode) && stat(path, &about) == 0)
        add_times(key, &about);
}

row_key item_key(row_key shared, const item *entry) {
    uint64_t sizes[COLUMN_COUNT];
    for (column which = 0; which < COLUMN_COUNT; which++) {
        const byte_span cell = entry->cells[which];
        sizes[which] = cell.data ? cell.size + 1 : 0;
        if (cell.size)
            add(&shared, cell.data, cell.size);
    }
    add(&shared, sizes, sizeof sizes);
    add_file(&shared, entry->image);
    add_file(&shared, entry->caption);
    return shared;
}
