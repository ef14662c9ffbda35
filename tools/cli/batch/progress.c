#include "cli/batch/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

progress progress_start(size_t done, size_t total, bool wanted) {
    return (progress){
        .wanted = wanted && isatty(STDERR_FILENO), .first = done, .total = total, .started = now()};
}

void progress_update(progress *bar, size_t done) {
    static const char full[] = "########################";
    if (!bar->wanted || done <= bar->first || (bar->showing && now() - bar->drawn < 0.1))
        return;
    bar->showing = true;
    bar->drawn = now();
    const double rate = (double)(done - bar->first) / (bar->drawn - bar->started);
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
