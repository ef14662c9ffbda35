/* One way to fail with a message, and one to pass a failure up. `error` may be NULL everywhere. */
#pragma once

#include <mmt/mmt.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* return FAIL(error, MMT_ERROR_FORMAT, "%s: cut short", name);
 * Control characters and bad UTF-8 become '?', so users' text may go in as it is. %f follows the host's
 * locale: print reals with number_format. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (mmt_status)(status))
#define FAIL_MEMORY(error) FAIL(error, MMT_ERROR_RESOURCES, "out of memory")

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const mmt_status tried = (call);                                                                     \
        if (tried != MMT_OK)                                                                                 \
            return tried;                                                                                    \
    } while (0)

void error_set(mmt_error *error, mmt_status status, const char *format, ...) PRINTF_LIKE(3);
void error_clear(mmt_error *error);

/* Returns `status`. If that is a failure and `place` is not NULL, puts "place: " before the message. */
mmt_status error_at(mmt_error *error, mmt_status status, const char *place);

/* Makes text safe for one line of a terminal, in place, by the rule of FAIL. */
void make_printable(char *text);
