/* A progress bar on stderr, where that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct progress {
    bool wanted, showing;
    size_t total;
    double started, drawn;
} progress;

progress progress_start(size_t total, bool wanted);

/* `kept` of the items that are done took no time, and don't count toward the rate. */
void progress_update(progress *bar, size_t done, size_t kept);

/* Takes the bar off the screen, to make way for a message. */
void progress_clear(progress *bar);
