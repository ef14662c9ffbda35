#include "cli/common/paths.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

bool has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    for (const char *next = extensions; dot && next; next = strchr(next + 1, '.')) {
        const size_t length = strcspn(next, " ");
        if (strlen(dot) == length && strncasecmp(dot, next, length) == 0)
            return true;
    }
    return false;
}

mmt_status check_exists(const char *path, const char *hint, mmt_error *error) {
    if (!file_exists(path) && errno == ENOENT)
        return FAIL(error, MMT_ERROR_FILE, "%s: %s (%s)", path, strerror(ENOENT), hint);
    return MMT_OK;
}

const char *folder_of(const char *path) {
    return LASTING_TEXT("%.*s", (int)(path_name(path) - path), path);
}

const char *resolve(const char *path) {
    char *real = system_real_path(path);
    path = real ? LASTING_TEXT("%s", real) : path;
    free(real);
    return path;
}
