/* A progress bar on stderr, where that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct progress {
    bool wanted, showing;
    size_t first, total; /* items done before the start, and in all */
    double started, drawn;
} progress;

progress progress_start(size_t done, size_t total, bool wanted);
void progress_update(progress *bar, size_t done);

/* Takes the bar off the screen, to make way for a message. */
void progress_clear(progress *bar);
