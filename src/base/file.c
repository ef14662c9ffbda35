#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

mmt_status file_error(const char *path, mmt_error *error) {
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    error_at(error, FAIL(error, MMT_ERROR_FILE, "%s", cause), path);
    return MMT_ERROR_FILE;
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
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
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
