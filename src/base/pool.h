/* A parallel `for` on a few threads. Workers wait busily for a moment after a job, since the next is usually
 * microseconds away, and then sleep. */
#pragma once

#include "base/error.h"

enum { POOL_MAX_THREADS = 256 };

typedef struct pool pool;

/* `thread` is below pool_threads(), and no two running tasks have the same. */
typedef void pool_task(void *context, size_t index, size_t thread);

/* `threads` counts the caller; 0 asks for the CPUs that the process may use. */
mmt_status pool_create(size_t threads, pool **workers, mmt_error *error);
void pool_free(pool *workers);

/* Starts the workers again if this is the child of a fork. Call it before a series of pool_run. */
mmt_status pool_revive(pool *workers, mmt_error *error);

/* A NULL pool is the caller alone. */
size_t pool_threads(const pool *workers);

/* Runs tasks 0 to count - 1, started in that order, and returns when all are done. The caller works too and
 * never waits for a worker that took no task, so a crowded machine slows it only in proportion. */
void pool_run(pool *workers, size_t count, pool_task *task, void *context);
