/* A shared library that is opened when it is first needed, and then stays open. */
#pragma once

#include "base/system.h"

typedef struct library {
    const char *names;     /* with a space between each two; the first that has all the symbols counts */
    const char *symbols;   /* likewise. One that starts with '?' may be absent, and is then NULL */
    void *functions;       /* a struct with a function pointer for each symbol */
    void (*prepare)(void); /* may be NULL; it is called once, when they have been found */
    bool open;
} library;

/* Any thread may call this at any time. */
bool library_open(library *wanted);
