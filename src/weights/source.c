#include "weights/source.h"

#include <errno.h>
#include <unistd.h>

mmt_status source_open(const char *path, byte_source *source, mmt_error *error) {
    *source = (byte_source){.name = path};
    struct stat about;
    TRY(file_open_regular(path, &source->descriptor, &about, error));
    source->size = (size_t)about.st_size;
    source->written = about.st_mtim;
    return MMT_OK;
}

void source_close(byte_source *source) {
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
}

static mmt_status check_range(const byte_source *source, size_t offset, size_t size, mmt_error *error) {
    if (size_add(offset, size) > source->size)
        return FAIL(error, MMT_ERROR_FORMAT, "cut short: it has %zu bytes, and needs at least %zu",
                    source->size, size_add(offset, size));
    return MMT_OK;
}

static mmt_status fail_changed(mmt_error *error) {
    return FAIL(error, MMT_ERROR_FILE, "changed while it was being read; load it again");
}

mmt_status source_read(const byte_source *source, size_t offset, size_t size, void *out, mmt_error *error) {
    TRY(check_range(source, offset, size, error));
    if (source->descriptor < 0) {
        if (size)
            memcpy(out, source->bytes + offset, size);
        return MMT_OK;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(source->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return fail_changed(error);
        else if (errno != EINTR)
            return file_error(NULL, error);
    }
    return MMT_OK;
}

mmt_status source_load(const byte_source *source, size_t offset, size_t size, arena *memory, byte_span *out,
                       mmt_error *error) {
    TRY(check_range(source, offset, size, error));
    uint8_t *bytes = ARENA_NEW(memory, uint8_t, size);
    if (!bytes)
        return FAIL_MEMORY(error);
    *out = (byte_span){bytes, size};
    return source_read(source, offset, size, bytes, error);
}

mmt_status source_check_unchanged(const byte_source *source, mmt_error *error) {
    if (source->descriptor < 0)
        return MMT_OK;
    struct stat about;
    if (fstat(source->descriptor, &about) != 0)
        return file_error(NULL, error);
    const bool same = (size_t)about.st_size == source->size &&
                      about.st_mtim.tv_sec == source->written.tv_sec &&
                      about.st_mtim.tv_nsec == source->written.tv_nsec;
    return same ? MMT_OK : fail_changed(error);
}
