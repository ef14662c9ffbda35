#include "base/library.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_WORD = 128 };

static system_lock lock = SYSTEM_LOCK_INITIALISER;

static void acquire(void) {
    system_acquire(&lock);
}

static void release(void) {
    system_release(&lock);
}

static bool take_word(const char **words, char word[LONGEST_WORD]) {
    *words += strspn(*words, " ");
    const size_t length = strcspn(*words, " ");
    snprintf(word, LONGEST_WORD, "%.*s", (int)length, *words);
    *words += length;
    return length > 0;
}

static bool find_symbols(const library *wanted, void *opened) {
    char name[LONGEST_WORD], *next = wanted->functions;
    for (const char *symbols = wanted->symbols; take_word(&symbols, name); next += sizeof(void *)) {
        void *found = system_find_symbol(opened, name + (*name == '?'));
        if (!found && *name != '?')
            return false;
        memcpy(next, &found, sizeof found);
    }
    return true;
}

bool library_open(library *wanted) {
    static bool guarded; /* a fork waits for an opening, and leaves the lock free on both sides */
    char name[LONGEST_WORD];
    acquire();
    guarded = guarded || system_around_fork(acquire, release);
    for (const char *names = wanted->names; !wanted->open && take_word(&names, name);) {
        void *opened = system_open_library(name);
        wanted->open = opened && find_symbols(wanted, opened);
        if (wanted->open && wanted->prepare)
            wanted->prepare();
    }
    const bool open = wanted->open;
    release();
    return open;
}
