#include "base/pool.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "base/size.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { SPINS_PER_YIELD = 64 };
static const double BUSY_WAIT_SECONDS = 300e-6;

typedef struct worker {
    pool *owner;
    pthread_t thread;
} worker;

/* Where threads sleep until a condition holds. */
typedef struct gate {
    pthread_cond_t opened;
    atomic_size_t sleepers;
} gate;

struct pool {
    /* The job. A worker reads these only after it has claimed a task, when they cannot change. */
    pool_task *task;
    void *context;
    size_t count;
    atomic_size_t unclaimed, unfinished;

    atomic_bool closing;
    pthread_mutex_t lock;
    gate work, done;
    pid_t process; /* in which the workers exist */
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
    for (const double until = seconds_now() + BUSY_WAIT_SECONDS; seconds_now() < until; sched_yield())
        for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
            if (ready(p))
                return;
            cpu_relax();
        }
    pthread_mutex_lock(&p->lock);
    atomic_fetch_add(&at->sleepers, 1);
    while (!ready(p))
        pthread_cond_wait(&at->opened, &p->lock);
    atomic_fetch_sub(&at->sleepers, 1);
    pthread_mutex_unlock(&p->lock);
}

static void gate_open(pool *p, gate *at) {
    if (atomic_load(&at->sleepers) > 0) {
        pthread_mutex_lock(&p->lock);
        pthread_cond_broadcast(&at->opened);
        pthread_mutex_unlock(&p->lock);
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

static void *worker_main(void *argument) {
    const worker *self = argument;
    pool *p = self->owner;
    while (!atomic_load(&p->closing)) {
        take_tasks(p, (size_t)(self - p->workers) + 1);
        gate_wait(p, &p->work, has_work);
    }
    return NULL;
}

mmt_status pool_revive(pool *workers, mmt_error *error) {
    if (workers->process != getpid()) {
        /* After a fork the threads are gone, and one of them may have held the lock. */
        workers->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        workers->work = workers->done = (gate){PTHREAD_COND_INITIALIZER, 0};
        workers->started = 0;
        workers->process = getpid();
    }
    while (workers->started + 1 < workers->threads) {
        worker *next = &workers->workers[workers->started];
        next->owner = workers;
        sigset_t all, before; /* a worker inherits this mask, so the host's signals never go to it */
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        const int failed = pthread_create(&next->thread, NULL, worker_main, next);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        if (failed)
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
    if (workers && workers->process == getpid()) {
        atomic_store(&workers->closing, true);
        gate_open(workers, &workers->work);
        for (size_t i = 0; i < workers->started; i++)
            pthread_join(workers->workers[i].thread, NULL);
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
