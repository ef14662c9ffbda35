#include "cli/common/output.h"

#include "base/file.h"
#include "cli/common/paths.h"

#include <errno.h>

/* /dev/stdout leads to a regular file when the shell has redirected it, perhaps to append. */
static bool is_standard_output(const char *path) {
    file_facts named, standard;
    return !path || (system_describe(path, true, &named) &&
                     system_describe_open(STANDARD_OUTPUT, &standard) && same_file(&named, &standard));
}

bool output_is_direct(const char *path) {
    file_facts about;
    return is_standard_output(path) || (system_describe(path, true, &about) && about.kind != KIND_FILE);
}

/* Between our open and our lock, the job that held the file may have given it its final name. */
static bool lock_partial(int descriptor, const char *partial) {
    file_facts opened, named;
    if (!system_claim(descriptor))
        return false;
    errno = EWOULDBLOCK;
    return system_describe_open(descriptor, &opened) && system_describe(partial, true, &named) &&
           same_file(&opened, &named);
}

static mmt_status open_partial(output *out, const char *path, mmt_error *error) {
    out->path = resolve(path);
    out->replaces = system_describe(out->path, true, &out->earlier);
    if (out->replaces && !system_may_write(out->path))
        return file_error(path, error);
    const char *partial = LASTING_TEXT("%s.partial", out->path);
    const output *model = out->replaces ? out : out->like && out->like->replaces ? out->like : NULL;
    out->descriptor = system_open(partial, model ? OPEN_OWN_PRIVATE : OPEN_OWN);
    if (out->descriptor < 0)
        return file_error(path, error);
    out->name = path;
    if (!lock_partial(out->descriptor, partial)) {
        if (errno == EWOULDBLOCK || errno == ENOENT)
            return FAIL(error, MMT_ERROR_FILE, "%s: another job is writing it", path);
        return error_at(error, file_error(partial, error), "can't lock the output");
    }
    out->partial = partial;
    if (model)
        system_copy_rights(out->descriptor, &model->earlier);
    return MMT_OK;
}

mmt_status output_reopen(output *out, const char *path, mmt_error *error) {
    if (!output_is_direct(path))
        return open_partial(out, path, error);
    const char *name = path ? path : "standard output";
    out->descriptor =
        is_standard_output(path) ? system_duplicate(STANDARD_OUTPUT) : system_open(path, OPEN_DEVICE);
    if (out->descriptor < 0)
        return file_error(name, error);
    out->name = name;
    return MMT_OK;
}

mmt_status output_cut(output *out, size_t size, mmt_error *error) {
    if (out->partial && !(system_resize(out->descriptor, size) && system_seek(out->descriptor, size)))
        return file_error(out->name, error);
    return MMT_OK;
}

mmt_status output_open(output *out, const char *path, mmt_error *error) {
    TRY(output_reopen(out, path, error));
    return output_cut(out, 0, error);
}

mmt_status output_write(output *out, const void *bytes, size_t size, mmt_error *error) {
    for (size_t done = 0; done < size;) {
        const ptrdiff_t written = system_write(out->descriptor, (const char *)bytes + done, size - done);
        if (written < 0)
            return file_error(out->name, error);
        done += (size_t)written;
    }
    out->written += size;
    return MMT_OK;
}

mmt_status output_flush(output *out, mmt_error *error) {
    const size_t size = out->pending.size;
    out->pending.size = 0;
    return output_write(out, out->pending.data, size, error);
}

size_t output_size(const output *out) {
    file_facts about;
    return system_describe_open(out->descriptor, &about) ? about.size : 0;
}

static mmt_status rename_all(output *files, size_t count, mmt_error *error) {
    for (output *out = files; out < files + count; out++) {
        if (out->partial && !system_rename(out->partial, out->path))
            return file_error(out->name, error);
        out->partial = NULL;
    }
    return MMT_OK;
}

mmt_status output_commit(output *files, size_t count, mmt_error *error) {
    for (output *out = files; out < files + count; out++) {
        if (out->name)
            TRY(output_flush(out, error));
        if (out->partial && !system_sync(out->descriptor))
            return file_error(out->name, error);
    }
    /* Files that belong together change together: with the work done, a request to stop comes too late. */
    system_ignore_requests_to_stop();
    return rename_all(files, count, error);
}

void output_close(output *out, bool keep) {
    if (out->partial && !keep)
        system_remove(out->partial);
    if (out->name)
        system_close(out->descriptor);
    buffer_free(&out->pending);
    *out = (output){0};
}
