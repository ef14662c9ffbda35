#include "cli/common/output.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout leads to a regular file when the shell has redirected it, perhaps to append. */
static bool is_standard_output(const char *path) {
    struct stat named, standard;
    return !path ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 && same_file(&named, &standard));
}

bool output_is_direct(const char *path) {
    struct stat about;
    return is_standard_output(path) || (stat(path, &about) == 0 && !S_ISREG(about.st_mode));
}

/* Between our open and our lock, the job that held the file may have given it its final name. */
static bool lock_partial(int descriptor, const char *partial) {
    struct stat opened, named;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return false;
    errno = EWOULDBLOCK;
    return fstat(descriptor, &opened) == 0 && stat(partial, &named) == 0 && same_file(&opened, &named);
}

/* As far as the system allows. The group's rights are not handed to another group. */
static void copy_permissions(int descriptor, const struct stat *from) {
    const bool same_group = fchown(descriptor, from->st_uid, from->st_gid) == 0 ||
                            fchown(descriptor, (uid_t)-1, from->st_gid) == 0;
    const mode_t others = from->st_mode & 07;
    fchmod(descriptor, same_group ? from->st_mode & 0777 : (from->st_mode & 0707) | others << 3);
}

static mmt_status open_partial(output *out, const char *path, mmt_error *error) {
    char resolved[PATH_MAX];
    out->replaces = realpath(path, resolved) && stat(resolved, &out->earlier) == 0;
    if (out->replaces && access(resolved, W_OK) != 0)
        return file_error(path, error);
    out->path = out->replaces ? LASTING_TEXT("%s", resolved) : path;
    const char *partial = LASTING_TEXT("%s.partial", out->path);
    const output *model = out->replaces ? out : out->like && out->like->replaces ? out->like : NULL;
    out->descriptor = open(partial, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, model ? 0600 : 0666);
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
        copy_permissions(out->descriptor, &model->earlier);
    return MMT_OK;
}

mmt_status output_reopen(output *out, const char *path, mmt_error *error) {
    if (!output_is_direct(path))
        return open_partial(out, path, error);
    const char *name = path ? path : "standard output";
    out->descriptor = is_standard_output(path) ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
    if (out->descriptor < 0)
        return file_error(name, error);
    out->name = name;
    return MMT_OK;
}

mmt_status output_cut(output *out, size_t size, mmt_error *error) {
    if (out->partial &&
        (ftruncate(out->descriptor, (off_t)size) != 0 || lseek(out->descriptor, 0, SEEK_END) < 0))
        return file_error(out->name, error);
    return MMT_OK;
}

mmt_status output_open(output *out, const char *path, mmt_error *error) {
    TRY(output_reopen(out, path, error));
    return output_cut(out, 0, error);
}

mmt_status output_write(output *out, const void *bytes, size_t size, mmt_error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(out->descriptor, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return file_error(out->name, error);
    }
    out->written += size;
    return MMT_OK;
}

mmt_status output_flush(output *out, mmt_error *error) {
    const size_t size = out->pending.size;
    out->pending.size = 0;
    return output_write(out, out->pending.data, size, error);
}

static mmt_status rename_all(output *files, size_t count, mmt_error *error) {
    for (output *out = files; out < files + count; out++) {
        if (out->partial && rename(out->partial, out->path) != 0)
            return file_error(out->name, error);
        out->partial = NULL;
    }
    return MMT_OK;
}

mmt_status output_commit(output *files, size_t count, mmt_error *error) {
    for (output *out = files; out < files + count; out++) {
        if (out->name)
            TRY(output_flush(out, error));
        if (out->partial && fsync(out->descriptor) != 0)
            return file_error(out->name, error);
    }
    /* Files that belong together change together: with the work done, a request to stop comes too late. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    return rename_all(files, count, error);
}

void output_close(output *out, bool keep) {
    if (out->partial && !keep)
        unlink(out->partial);
    if (out->name)
        close(out->descriptor);
    buffer_free(&out->pending);
    *out = (output){0};
}

void replaced_add(replaced_files *replaced, const char *path) {
    if (!output_is_direct(path) && stat(path, &replaced->files[replaced->count]) == 0)
        replaced->count++;
}

mmt_status replaced_check(const replaced_files *replaced, const char *input, mmt_error *error) {
    struct stat about;
    if (!replaced->count || !input || stat(input, &about) != 0)
        return MMT_OK;
    for (size_t i = 0; i < replaced->count; i++)
        if (same_file(&about, &replaced->files[i]))
            return FAIL_USAGE(error, "%s is an input, and the output would replace it", input);
    return MMT_OK;
}
