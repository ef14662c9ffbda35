#include "base/file.h"

#include <errno.h>
#include <string.h>

bool path_is_address(const char *path) {
    const size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
    return (scheme > 1 && strncmp(path + scheme, "://", 3) == 0) || strncmp(path, "data:image/", 11) == 0;
}

static const char *what_it_is(const char *path) {
    const char *tar = strstr(path, ".tar");
    if (path_is_address(path))
        return strncmp(path, "data:", 5) == 0
                   ? "this is a data URI; decode it into a file, and give that file's path"
                   : "this is a URL, and libmmt reads only local files; download it first";
    return tar && (strchr(path, '{') || (tar[4] && strchr("/:#", tar[4])))
               ? "this names tar shards or a file in one; unpack them into a folder first"
               : NULL;
}

mmt_status file_error(const char *path, mmt_error *error) {
    const bool exhausted = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    const bool absent = path && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG);
    const mmt_status status = exhausted ? MMT_ERROR_RESOURCES : MMT_ERROR_FILE;
    char buffer[128];
    const char *cause =
        absent && what_it_is(path) ? what_it_is(path) : system_explain(errno, buffer, sizeof buffer);
    error_at(error, FAIL(error, status, "%s", cause), path);
    return status;
}

mmt_status file_open_regular(const char *path, int *descriptor, file_facts *about, mmt_error *error) {
    *descriptor = system_open(path, OPEN_READ_AT_ONCE);
    if (*descriptor < 0)
        return file_error(path, error);
    mmt_status status = system_describe_open(*descriptor, about) ? MMT_OK : file_error(path, error);
    if (status == MMT_OK && about->kind != KIND_FILE)
        status = error_at(error,
                          FAIL(error, MMT_ERROR_FILE, "%s, not a regular file",
                               about->kind == KIND_FOLDER ? "a folder" : "a pipe or a device"),
                          path);
    if (status != MMT_OK) {
        system_close(*descriptor);
        *descriptor = -1;
    }
    return status;
}

mmt_status file_read_open(int descriptor, const char *name, size_t limit, arena *memory, byte_span *content,
                          mmt_error *error) {
    file_facts about;
    if (!system_describe_open(descriptor, &about))
        return file_error(name, error);
    if (about.kind == KIND_FOLDER) {
        errno = EISDIR;
        return file_error(name, error);
    }
    const size_t expected = about.kind == KIND_FILE ? about.size : 0;
    uint8_t *data = NULL;
    size_t size = 0, capacity = 0;
    while (size_max(size, expected) <= limit) {
        data = arena_grow(memory, data, &capacity, size_max(size, expected) + 1, 1);
        if (!data)
            return FAIL_MEMORY(error);
        const ptrdiff_t got = system_read(descriptor, data + size, capacity - size);
        if (got == 0) {
            data[size] = 0;
            *content = (byte_span){data, size};
            return MMT_OK;
        }
        if (got < 0)
            return file_error(name, error);
        size += (size_t)got;
    }
    return FAIL(error, MMT_ERROR_LIMIT, "%s: larger than the limit of %zu bytes", name, limit);
}

mmt_status file_read(const char *path, size_t limit, arena *memory, byte_span *content, mmt_error *error) {
    const int descriptor = system_open(path, OPEN_READ);
    if (descriptor < 0)
        return file_error(path, error);
    const mmt_status status = file_read_open(descriptor, path, limit, memory, content, error);
    system_close(descriptor);
    return status;
}

bool file_exists(const char *path) {
    return system_describe(path, true, &(file_facts){0});
}

bool file_is_folder(const char *path) {
    file_facts about;
    return system_describe(path, true, &about) && about.kind == KIND_FOLDER;
}

mmt_status path_within(const char *folder, const char *name, const char *path, arena *memory,
                       const char **joined, mmt_error *error) {
    bool leaves = system_is_absolute(path);
    for (const char *part = path; *part; part += strspn(part, PATH_SEPARATORS)) {
        const size_t length = strcspn(part, PATH_SEPARATORS);
        leaves |= length == 2 && part[0] == '.' && part[1] == '.';
        part += length;
    }
    if (leaves)
        return FAIL(error, MMT_ERROR_SETTING, "%s '%.200s' must be a path within the model's folder", name,
                    path);
    *joined = arena_printf(memory, "%s/%s", folder, path);
    return *joined ? MMT_OK : FAIL_MEMORY(error);
}

const char *path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !strchr(PATH_SEPARATORS, name[-1]))
        name--;
    return name;
}

const char *path_folder(const char *path, arena *memory) {
    size_t length = file_is_folder(path) ? strlen(path) : (size_t)(path_name(path) - path);
    while (length > 1 && strchr(PATH_SEPARATORS, path[length - 1]))
        length--;
    return length ? arena_string(memory, path, length) : ".";
}
