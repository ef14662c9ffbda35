#include "cli/batch/key.h"

#include "base/hash.h"
#include "cli/common/paths.h"

#include <inttypes.h>
#include <zlib.h>

static void add(row_key *key, const void *bytes, size_t size) {
    key->hash = hash_add(key->hash, bytes, size);
    key->crc = (uint32_t)crc32_z(key->crc, bytes, size);
}

row_key job_key(const job *work, const char *base) {
    const mmt_info *info = work->engine.info;
    const char *folder =
        resolve(*base ? base : "."); /* the same paths from another folder are other pictures */
    const char *text = LASTING_TEXT(
        "%s %016" PRIx64 " %s %s predict=%d format=%d normalize=%d truncate=%d top=%zu %s", mmt_version(),
        info->fingerprint, info->precision, info->kernels, work->predict, (int)work->format, work->normalize,
        work->truncate, work->format == FORMAT_JSON ? work->top : 0, folder);
    row_key key = {0};
    add(&key, text, strlen(text));
    key.job = key.crc;
    return key;
}

static void add_times(row_key *key, const file_facts *about) {
    const int64_t facts[] = {(int64_t)about->size, about->written, about->changed};
    add(key, facts, sizeof facts);
}

/* A link counts as well as its target, since it may be pointed at another file. */
static mmt_status add_file(const job *work, row_key *key, const char *path, mmt_error *error) {
    file_facts about;
    if (!path || !system_describe(path, false, &about))
        return MMT_OK;
    add_times(key, &about);
    if (about.kind == KIND_LINK && system_describe(path, true, &about))
        add_times(key, &about);
    return replaced_check_facts(&work->replaced, path, &about, error);
}

mmt_status item_key(const job *work, const item *entry, row_key *key, mmt_error *error) {
    uint64_t sizes[OWN_COLUMNS];
    for (size_t which = 0; which < OWN_COLUMNS; which++) {
        const byte_span cell = entry->cells[which];
        sizes[which] = cell.data ? cell.size + 1 : 0;
        if (cell.size)
            add(key, cell.data, cell.size);
    }
    add(key, sizes, sizeof sizes);
    TRY(add_file(work, key, entry->image, error));
    return add_file(work, key, entry->caption, error);
}
