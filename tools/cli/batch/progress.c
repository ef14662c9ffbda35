#include "cli/batch/progress.h"

#include "base/system.h"

#include <stdio.h>

progress progress_start(size_t total, bool wanted) {
    return (progress){
        .wanted = wanted && system_is_terminal(STANDARD_ERROR), .total = total, .started = seconds_now()};
}

void progress_update(progress *bar, size_t done, size_t kept) {
    static const char full[] = "########################";
    if (!bar->wanted || done <= kept || (bar->showing && seconds_now() - bar->drawn < 0.1))
        return;
    bar->showing = true;
    bar->drawn = seconds_now();
    const double rate = (double)(done - kept) / (bar->drawn - bar->started);
    const size_t width = sizeof full - 1, left = (size_t)((double)(bar->total - done) / rate + 0.5);
    fprintf(stderr, "\r[%-*.*s] %zu/%zu  %.1f/s  %zu:%02zu:%02zu left\033[K", (int)width,
            (int)(width * done / bar->total), full, done, bar->total, rate, left / 3600, left / 60 % 60,
            left % 60);
}

void progress_clear(progress *bar) {
    if (bar->showing)
        fputs("\r\033[K", stderr);
    bar->showing = false;
}
