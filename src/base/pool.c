#include "base/pool.h"

#include "base/cpu.h"
#include "base/size.h"
#include "base/system.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SPINS_PER_YIELD = 64 };
static const double BUSY_WAIT_SECONDS = 300e-6;

typedef struct worker {
    thread_start start;
    pool *owner;
} worker;

/* Where threads sleep until a condition holds. */
typedef struct gate {
    system_signal opened;
    atomic_size_t sleepers;
} gate;

struct pool {
    /* The job. A worker reads these only after it has claimed a task, when they cannot change. */
    pool_task *task;
    void *context;
    size_t count;
    atomic_size_t unclaimed, unfinished;

    atomic_bool closing;
    system_lock lock;
    gate work, done;
    long process; /* in which the workers exist */
    size_t threads, started;
    worker workers[];
};

static bool has_work(pool *p) {
    return atomic_load(&p->unclaimed) > 0 || atomic_load(&p->closing);
}

static bool is_done(pool *p) {
    return atomic_load(&p->unfinished) == 0;
}

static void gate_wait(pool *p, gate *at, bool (*ready)(pool *)) {
    for (const double until = seconds_now() + BUSY_WAIT_SECONDS; seconds_now() < until; system_yield())
        for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
            if (ready(p))
                return;
            cpu_relax();
        }
    system_acquire(&p->lock);
    atomic_fetch_add(&at->sleepers, 1);
    while (!ready(p))
        system_wait(&at->opened, &p->lock);
    atomic_fetch_sub(&at->sleepers, 1);
    system_release(&p->lock);
}

static void gate_open(pool *p, gate *at) {
    if (atomic_load(&at->sleepers) > 0) {
        system_acquire(&p->lock);
        system_wake_all(&at->opened);
        system_release(&p->lock);
    }
}

static void take_tasks(pool *p, size_t thread) {
    for (size_t left; (left = atomic_load(&p->unclaimed)) > 0;) {
        if (!atomic_compare_exchange_weak(&p->unclaimed, &left, left - 1))
            continue;
        p->task(p->context, p->count - left, thread);
        if (atomic_fetch_sub(&p->unfinished, 1) == 1)
            gate_open(p, &p->done);
    }
}

static void worker_main(thread_start *start) {
    const worker *self = (const worker *)start;
    pool *p = self->owner;
    while (!atomic_load(&p->closing)) {
        take_tasks(p, (size_t)(self - p->workers) + 1);
        gate_wait(p, &p->work, has_work);
    }
}

mmt_status pool_revive(pool *workers, mmt_error *error) {
    if (workers->process != system_process()) {
        /* After a fork the threads are gone, and one of them may have held the lock. */
        workers->lock = (system_lock)SYSTEM_LOCK_INITIALISER;
        workers->work = workers->done = (gate){SYSTEM_SIGNAL_INITIALISER, 0};
        workers->started = 0;
        workers->process = system_process();
    }
    while (workers->started + 1 < workers->threads) {
        worker *next = &workers->workers[workers->started];
        *next = (worker){{.run = worker_main}, workers};
        if (!system_start(&next->start))
            return FAIL(error, MMT_ERROR_RESOURCES, "could not start thread %zu of %zu", workers->started + 2,
                        workers->threads);
        workers->started++;
    }
    return MMT_OK;
}

mmt_status pool_create(size_t threads, pool **workers, mmt_error *error) {
    *workers = NULL;
    if (threads > POOL_MAX_THREADS)
        return FAIL(error, MMT_ERROR_LIMIT, "%zu threads are more than the limit of %d", threads,
                    POOL_MAX_THREADS);
    if (threads == 0)
        threads = size_min(cpu_count(), POOL_MAX_THREADS);
    pool *p = calloc(1, sizeof *p + threads * sizeof(worker));
    if (!p)
        return FAIL_MEMORY(error);
    p->threads = threads;
    const mmt_status status = pool_revive(p, error);
    if (status == MMT_OK)
        *workers = p;
    else
        pool_free(p);
    return status;
}

void pool_free(pool *workers) {
    if (workers && workers->process == system_process()) {
        atomic_store(&workers->closing, true);
        gate_open(workers, &workers->work);
        for (size_t i = 0; i < workers->started; i++)
            system_join(&workers->workers[i].start);
    }
    free(workers);
}

size_t pool_threads(const pool *workers) {
    return workers ? workers->threads : 1;
}

void pool_run(pool *workers, size_t count, pool_task *task, void *context) {
    if (count <= 1 || pool_threads(workers) == 1) {
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }
    workers->task = task;
    workers->context = context;
    workers->count = count;
    atomic_store(&workers->unfinished, count);
    atomic_store(&workers->unclaimed, count);
    gate_open(workers, &workers->work);
    take_tasks(workers, 0);
    gate_wait(workers, &workers->done, is_done);
}
