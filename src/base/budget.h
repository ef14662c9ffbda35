/* A limit on the memory that several threads hold together. One holder at a time may go past it, so that any
 * request is met in the end, and the total stays within the limit and that one holder's share. */
#pragma once

#include "base/system.h"

typedef struct budget {
    system_lock lock;
    system_signal freed;
    size_t left;
    bool overdrawn;
} budget;

/* One holder's part. With a NULL budget, there is no limit. */
typedef struct budget_share {
    budget *from;
    size_t held;
    bool overdraws;
} budget_share;

/* Half a GiB, or a quarter of the process's cap on memory if that is less. */
size_t budget_for_process(void);

static inline budget budget_of(size_t bytes) {
    return (budget){SYSTEM_LOCK_INITIALISER, SYSTEM_SIGNAL_INITIALISER, bytes, false};
}

/* Call it before allocating so many more bytes. It may wait for other holders. */
void budget_claim(budget_share *share, size_t bytes);

/* Gives back all that the share holds. */
void budget_release(budget_share *share);
