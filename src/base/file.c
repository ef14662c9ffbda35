#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

mmt_status file_error(const char *path, mmt_error *error) {
    const bool exhausted = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    const mmt_status status = exhausted ? MMT_ERROR_RESOURCES : MMT_ERROR_FILE;
    char buffer[128];
    error_at(error, FAIL(error, status, "%s", strerror_r(errno, buffer, sizeof buffer)), path);
    return status;
}

static int open_to_read(const char *path, int flags) {
    int descriptor;
    do
        descriptor = open(path, O_RDONLY | O_CLOEXEC | flags);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

mmt_status file_open_regular(const char *path, int *descriptor, struct stat *about, mmt_error *error) {
    *descriptor = open_to_read(path, O_NONBLOCK); /* opening a pipe must not wait for a writer */
    if (*descriptor < 0)
        return file_error(path, error);
    mmt_status status = fstat(*descriptor, about) == 0 ? MMT_OK : file_error(path, error);
    if (status == MMT_OK && !S_ISREG(about->st_mode))
        status = error_at(error,
                          FAIL(error, MMT_ERROR_FILE, "%s, not a regular file",
                               S_ISDIR(about->st_mode) ? "a folder" : "a pipe or a device"),
                          path);
    if (status != MMT_OK) {
        close(*descriptor);
        *descriptor = -1;
    }
    return status;
}

mmt_status file_read_open(int descriptor, const char *name, size_t limit, arena *memory, byte_span *content,
                          mmt_error *error) {
    struct stat about;
    if (fstat(descriptor, &about) != 0)
        return file_error(name, error);
    const size_t expected = S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
    uint8_t *data = NULL;
    size_t size = 0, capacity = 0;
    while (size_max(size, expected) <= limit) {
        data = arena_grow(memory, data, &capacity, size_max(size, expected) + 1, 1);
        if (!data)
            return FAIL_MEMORY(error);
        const ssize_t got = read(descriptor, data + size, capacity - size);
        if (got == 0) {
            data[size] = 0;
            *content = (byte_span){data, size};
            return MMT_OK;
        }
        if (got > 0)
            size += (size_t)got;
        else if (errno != EINTR)
            return file_error(name, error);
    }
    return FAIL(error, MMT_ERROR_LIMIT, "%s: larger than the limit of %zu bytes", name, limit);
}

mmt_status file_read(const char *path, size_t limit, arena *memory, byte_span *content, mmt_error *error) {
    const int descriptor = open_to_read(path, 0);
    if (descriptor < 0)
        return file_error(path, error);
    const mmt_status status = file_read_open(descriptor, path, limit, memory, content, error);
    close(descriptor);
    return status;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

mmt_status path_within(const char *folder, const char *name, const char *path, arena *memory,
                       const char **joined, mmt_error *error) {
    const char *enclosed = arena_printf(memory, "/%s/", path);
    if (!enclosed)
        return FAIL_MEMORY(error);
    if (path[0] == '/' || strstr(enclosed, "/../"))
        return FAIL(error, MMT_ERROR_SETTING, "%s '%.200s' must be a path within the model's folder", name,
                    path);
    *joined = arena_printf(memory, "%s/%s", folder, path);
    return *joined ? MMT_OK : FAIL_MEMORY(error);
}

const char *path_folder(const char *path, arena *memory) {
    const bool is_folder = file_is_folder(path);
    size_t length = strlen(path);
    while (!is_folder && length && path[length - 1] != '/')
        length--;
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length ? arena_string(memory, path, length) : ".";
}
