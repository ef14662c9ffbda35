#include "cli/program.h"

#include "base/file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

void note(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

int finish(mmt_status status, const mmt_error *error) {
    mmt_error unwritten;
    if (status == MMT_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        status = file_error("standard output", &unwritten);
        error = &unwritten;
    }
    if (status == MMT_OK)
        return EXIT_SUCCESS;
    note("%s", error->message);
    return status == MMT_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
}

void *must(void *allocated) {
    if (!allocated) {
        note("out of memory");
        exit(EXIT_FAILED);
    }
    return allocated;
}

arena *lasting_memory(void) {
    static arena memory;
    return &memory;
}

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
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return FAIL(error, MMT_ERROR_FILE, "%s: %s (%s)", path, strerror(ENOENT), hint);
    return MMT_OK;
}

const char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? LASTING_TEXT("%.*s", (int)(slash + 1 - path), path) : "";
}
