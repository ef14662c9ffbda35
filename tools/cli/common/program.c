#include "cli/common/program.h"

#include "base/file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *program_name = "mmt";

void program_begin(int *argc, char ***argv) {
    system_begin_program(argc, argv);
    const char *name = *argc ? path_name(**argv) : program_name;
    const char *dot = strrchr(name, '.');
    program_name = dot && strcasecmp(dot, ".exe") == 0 ? LASTING_TEXT("%.*s", (int)(dot - name), name) : name;
}

void note(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    fprintf(stderr, "%s: %s\n", program_name, line);
}

const char *with_flags(const char *message, arena *memory) {
    static const char *const phrases[] = {"the setting \"", "the option \""};
    char *flagged = must(arena_string(memory, message, strlen(message))); /* a flag is the shorter */
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        for (char *at = flagged; (at = strstr(at, phrases[i])); at++) {
            const char *name = at + strlen(phrases[i]),
                       *end = name + strspn(name, "abcdefghijklmnopqrstuvwxyz_");
            if (*end != '"')
                continue;
            char *to = copy_to_end(at, "--", 2);
            for (; name < end; name++)
                *to++ = (char)(*name == '_' ? '-' : *name);
            memmove(to, end + 1, strlen(end + 1) + 1);
        }
    return flagged;
}

int finish(mmt_status status, const mmt_error *error) {
    mmt_error unwritten;
    if (status == MMT_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        status = file_error("standard output", &unwritten);
        error = &unwritten;
    }
    if (status == MMT_OK)
        return EXIT_SUCCESS;
    note("%s", with_flags(error->message, lasting_memory()));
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
