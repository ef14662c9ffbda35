/* What every part of a command-line program shares: messages, the exit status, and memory. */
#pragma once

#include "base/memory.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_SOME_FAILED = 3 };

#define FAIL_USAGE(error, ...) FAIL(error, MMT_ERROR_ARGUMENT, __VA_ARGS__)

/* One line on stderr, after the program's name. Users' text may go in as it is. */
void note(const char *format, ...) PRINTF_LIKE(1);

/* A message of the library's, with each `the setting "pad_to"` or `the option "truncate"` spelled as its
 * flag. */
const char *with_flags(const char *message, arena *memory);

/* Flushes stdout, reports a failure, and returns the exit status. */
int finish(mmt_status status, const mmt_error *error);

/* Returns `allocated`, or ends the program if that is NULL. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* Zeroed memory and strings that last until the program ends. */
arena *lasting_memory(void);
#define LASTING(type, count) ((type *)must(arena_zeroed(lasting_memory(), count, sizeof(type))))
#define LASTING_TEXT(...) ((char *)must(arena_printf(lasting_memory(), __VA_ARGS__)))

extern const char *program_name;

/* Sets the process up, and may replace the arguments. */
void program_begin(int *argc, char ***argv);
