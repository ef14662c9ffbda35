#include "weights/source.h"

mmt_status source_open(const char *path, byte_source *source, mmt_error *error) {
    *source = (byte_source){.name = path};
    file_facts about;
    TRY(file_open_regular(path, &source->descriptor, &about, error));
    source->size = about.size;
    source->written = about.written;
    return MMT_OK;
}

void source_close(byte_source *source) {
    if (source->descriptor >= 0)
        system_close(source->descriptor);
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
        const ptrdiff_t got =
            system_read_at(source->descriptor, offset + done, (char *)out + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return fail_changed(error);
        else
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
    file_facts about;
    if (!system_describe_open(source->descriptor, &about))
        return file_error(NULL, error);
    const bool same = about.size == source->size && about.written == source->written;
    return same ? MMT_OK : fail_changed(error);
}
